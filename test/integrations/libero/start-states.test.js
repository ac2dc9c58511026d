import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { unzipSync, zipSync } from 'fflate';
import t from 'tap';
import { readStartStates } from '#lib/integrations/libero/start-states.js';
import { getSuiteTasks } from '#lib/integrations/libero/suites.js';

const [{ startStates: FILE }] = getSuiteTasks('libero_goal');
const WIDTH = 79;
const EXPECTED_ERROR = { code: 'INVALID_START_STATES' };

const directory = t.testdir();
function readPickle(bytes) {
  const file = join(directory, 'states.pruned_init');
  writeFileSync(file, zipSync({ 'states/data.pkl': bytes }, { level: 0 }));
  return readStartStates(file, WIDTH);
}

t.test('the values are those that Python unpickles', async (t) => {
  const states = readStartStates(FILE, WIDTH);
  t.equal(states.length, 50);
  t.same([states[0][1], states[49][10]], [0.010755198925192156, -0.10379317127609575]);
  t.throws(() => readStartStates(FILE, 92), /have 79 values, and this scene's have 92/);
});

t.test('a pickle that calls os.system is refused, and nothing runs', async (t) => {
  const command = `touch ${join(directory, 'ran')}`;
  const length = Buffer.from(Uint32Array.of(command.length).buffer);
  const pickle = Buffer.concat([
    Buffer.from('\x80\x02cos\nsystem\nX', 'latin1'),
    length,
    Buffer.from(`${command}\x85R.`, 'latin1'),
  ]);
  t.throws(() => readPickle(pickle), { ...EXPECTED_ERROR, message: /not a NumPy array/ });
  t.notOk(existsSync(join(directory, 'ran')));
});

t.test('corrupt files are rejected', async (t) => {
  const pickle = unzipSync(readFileSync(FILE))['archive/data.pkl'];
  t.throws(() => readStartStates(import.meta.filename, WIDTH), EXPECTED_ERROR);
  t.throws(
    () => readPickle(Buffer.from(Buffer.from(pickle).toString('latin1').replace('f8', 'f4'), 'latin1')),
    /float64/,
  );
  for (const length of fc.sample(fc.nat(pickle.length - 1), { seed: 3, numRuns: 40 })) {
    t.throws(() => readPickle(pickle.subarray(0, length)), EXPECTED_ERROR);
  }
});
