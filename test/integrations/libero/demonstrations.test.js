import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Benchmark, importDemonstrations, openDemonstrations } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { demonstrationFormat } from '#lib/integrations/libero/demonstrations/format.js';
import { writeDemonstrations } from '../../support/fixtures/demonstrations.js';

const directory = t.testdir();
const STOCK_NAME = 'KITCHEN_SCENE3_turn_on_the_stove';
const createRows = (rowCount, width, value = 0) => Array(rowCount).fill(Array(width).fill(value));
const createDemonstration = (length, value) => ({
  states: createRows(length, 5, value),
  actions: createRows(length, 7, value),
});
const writeFile = (name, attributes = {}, demonstrations = { demo_0: createDemonstration(2) }) =>
  writeDemonstrations(join(directory, name), { attributes, demonstrations });

t.test('demonstrations are ordered by number, and read one at a time', async (t) => {
  const path = writeFile(
    'Démo 演示.HDF5',
    {},
    { demo_10: createDemonstration(3, 10), demo_2: createDemonstration(2, 2) },
  );
  const file = await openDemonstrations(path);
  t.match(file, { path, length: 2, fps: 20, controlMode: 'delta' });
  t.same(file.read(0).actions, { data: new Float64Array(14).fill(2), shape: [2, 7] });
  t.match(file.read(1), { name: 'demo_10', states: { shape: [3, 5] } });
  t.throws(() => file.read(2), /from 0 to 1; got 2/);
  file.close();
  t.throws(() => file.read(0), { code: 'CLOSED' });
});

t.test("a file's task comes from its embedded problem, its name, or its BDDL path", async (t) => {
  const customPath = getPackagePath('test/integrations/libero/fixtures/custom_task.bddl');
  const [customTask] = new Benchmark({ type: 'libero', task: customPath }).tasks;
  const stockTask = { name: STOCK_NAME, instruction: 'turn on the stove' };
  for (const [name, attributes, expected] of [
    [`${STOCK_NAME}_demo.hdf5`, { bddl_file_name: 'chiliocosm/bddl_files/old_name.bddl' }, stockTask],
    ['renamed.h5', { bddl_file_name: `C:\\author\\${STOCK_NAME}.bddl` }, stockTask],
    ['local.hdf5', { bddl_file_name: customPath }, customTask],
    [
      'embedded.hdf5',
      { bddl_file_name: '/author/custom_task.bddl', bddl_file_content: readFileSync(customPath, 'utf8') },
      customTask,
    ],
  ]) {
    const path = writeFile(name, attributes);
    // The first file is not preloaded, so that the synchronous reader runs.
    if (!name.endsWith('_demo.hdf5')) (await openDemonstrations(path)).close();
    const [task] = new Benchmark({ type: 'libero', task: path }).tasks;
    t.same(
      [task.name, task.instruction, task.maxEpisodeSteps],
      [expected.name, expected.instruction, 2],
      name,
    );
  }
  t.throws(() => new Benchmark({ type: 'libero', task: join(directory, 'absent.hdf5') }), {
    code: 'FILE_NOT_FOUND',
  });
});

t.test('an unusable file is refused with its cause, before anything is written', async (t) => {
  const stock = { bddl_file_name: `${STOCK_NAME}.bddl` };
  const withKwargs = (env_kwargs) => ({ ...stock, env_args: JSON.stringify({ env_kwargs }) });
  const truncatedPath = writeFile('truncated.hdf5', stock);
  truncateSync(truncatedPath, statSync(truncatedPath).size - 100);
  writeFileSync(join(directory, 'pointer.hdf5'), 'version https://git-lfs.github.com/spec/v1');
  const validPath = writeFile('valid.hdf5', stock);
  for (const [path, message] of [
    [truncatedPath, /truncated.hdf5: truncated file/],
    [join(directory, 'pointer.hdf5'), /pointer.hdf5: file signature not found/],
    [join(directory, 'notes.txt'), /must be a demonstration file/],
    [writeFile('empty.hdf5', stock, {}), /no group data\/demo_<n>/],
    [writeFile('lift.hdf5', { env: 'Lift' }), /not robosuite's own/],
    [writeFile('lost.hdf5', { bddl_file_name: '/author/mine.bddl' }), /'\/author\/mine.bddl' is neither/],
    [
      writeFile('no-states.hdf5', stock, { demo_0: { actions: createRows(2, 7) } }),
      /demo_0\/states must be a matrix/,
    ],
    [
      writeFile('narrow.hdf5', stock, { demo_0: { states: createRows(2, 5), actions: createRows(2, 4) } }),
      /2 actions of 4 values/,
    ],
    [writeFile('nan.hdf5', stock, { demo_0: createDemonstration(2, Number.NaN) }), /not finite/],
    [
      writeFile('joints.hdf5', withKwargs({ controller_configs: { type: 'JOINT_VELOCITY' } })),
      /must be OSC_POSE; got 'JOINT_VELOCITY'/,
    ],
    [writeFile('sawyer.hdf5', withKwargs({ robots: ['Sawyer'] })), /must be one Panda/],
    [writeFile('slow.hdf5', withKwargs({ control_freq: 10 })), /fps: 10 .* 20/],
  ])
    await t.rejects(
      importDemonstrations({ paths: [validPath, path], root: join(directory, 'out') }),
      message,
    );
  t.notOk(statSync(join(directory, 'out'), { throwIfNoEntry: false }));
});

t.test("a no-op is OpenVLA's: no motion, and no change of the gripper", async (t) => {
  const createAction = (motion, gripper) => Float64Array.of(0, 0, 0, 0, 0, motion, gripper);
  const { isNoop } = demonstrationFormat;
  t.ok(isNoop(createAction(9e-5, 1), undefined));
  t.ok(isNoop(createAction(0, 1), createAction(1, 1)));
  t.notOk(isNoop(createAction(0, 1), createAction(0, -1)));
  t.notOk(isNoop(createAction(2e-4, 1), createAction(0, 1)));
});
