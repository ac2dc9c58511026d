// Tests the traces that python/record_trace.py records from the original Python envs.
import { join } from 'node:path';
import { checkParity } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { runPython } from '../../support/process/python.js';

const outputDir = t.testdir();

function recordReferenceTrace(venv, ...args) {
  const trace = join(outputDir, `${venv}-${args[0].replace(/\W/g, '')}.trace`);
  runPython(venv, getPackagePath('python/record_trace.py'), [...args, '--output', trace]);
  return (sim) => checkParity({ trace, sim, outputDir });
}

t.test("Gymnasium's Hopper matches, to its fall", async (t) => {
  const checkAgainstTrace = recordReferenceTrace('gymnasium', 'Hopper-v5');
  const sim = { type: 'gymnasium', task: 'Hopper-v5' };
  t.match(await checkAgainstTrace(sim), {
    ok: true,
    episodes: 2,
    checks: { rewards: 'passed', episode_length: 'passed', freezing: 'passed' },
  });
  t.match((await checkAgainstTrace({ ...sim, kwargs: { frame_skip: 2 } })).mismatch, {
    step: 1,
    causes: [{ id: 'control_rate' }],
  });
});

t.test("gym-aloha matches, with OpenGL's images", async (t) => {
  const checkAgainstTrace = recordReferenceTrace(
    'aloha',
    'gym_aloha:gym_aloha/AlohaInsertion-v0',
    '--kwargs={"obs_type": "pixels_agent_pos"}',
    '--steps=3',
  );
  t.match(await checkAgainstTrace({ type: 'aloha' }), {
    ok: true,
    min_psnr: 30,
    checks: { observations: 'passed', rendering: 'passed' },
  });
});

t.test('a real change of engine is named', async (t) => {
  const checkAgainstTrace = recordReferenceTrace('aloha', 'Humanoid-v5');
  const sim = { type: 'gymnasium', task: 'Humanoid-v5' };
  t.ok((await checkAgainstTrace({ ...sim, kwargs: { engine: '3.3.1' } })).ok);
  t.match((await checkAgainstTrace(sim)).mismatch.causes, [
    { id: 'engine_version', message: 'MuJoCo 4.2.0, not 3.3.1' },
  ]);
});
