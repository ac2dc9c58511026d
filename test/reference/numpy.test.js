import { randomInt } from 'node:crypto';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { compareDraws } from '../support/benchmarks/numpy.js';
import { runPython } from '../support/process/python.js';

const seeds = Array.from({ length: 10 }, (_, index) => randomInt(2 ** (20 + 3 * index)));
for (const draws of JSON.parse(
  runPython('gymnasium', getPackagePath('test/env/fixtures/record_numpy.py'), seeds),
))
  compareDraws(t, draws);
