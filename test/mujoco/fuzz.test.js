import t from 'tap';
import { runFuzzer } from './support.js';

t.test('random calls never crash the process', async (t) => runFuzzer(t, [3, 13, 17], 4000));
