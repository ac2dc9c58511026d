import t from 'tap';
import { runFuzzer } from '../mujoco/support.js';

const seeds = Array.from({ length: 60 }, (_, index) => index + 1);

t.test('random calls never crash the process', async (t) => runFuzzer(t, seeds, 4000));
