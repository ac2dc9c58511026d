import { join } from 'node:path';
import { checkParity, registeredTypes } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import { runBin } from '../../support/servers/env-server.js';

useLiberoAssets();
const outputDir = t.testdir();

for (const type of registeredTypes().filter((name) => name !== 'toy')) {
  t.test(`${type} is bit-identical local and served, and its images match OpenGL's`, async (t) => {
    const config = getPackagePath('benchmarks/configs', `${type}.yaml`);
    const flags = [
      '--config',
      config,
      '--sim.kwargs.max_episode_steps=8',
      '--json',
      '--output_dir',
      join(outputDir, type),
    ];
    const { code, stdout, stderr } = await runBin('check-sim-parity', flags);
    t.equal(code, 0, stderr);
    t.match(JSON.parse(stdout), {
      tolerance: 0,
      min_psnr: null,
      checks: { episode_length: 'passed', freezing: 'passed', clean_up: 'passed' },
    });

    const sim = { type, kwargs: { obs_type: 'pixels_agent_pos' } };
    t.match(await checkParity({ sim, against: 'egl', episodes: 1, steps: 1, outputDir }), {
      ok: true,
      checks: { rendering: 'passed' },
    });
  });
}

t.test('the comparison with OpenGL can fail', async (t) => {
  const report = await checkParity({ sim: { type: 'metaworld' }, against: 'egl', minPsnr: 90, outputDir });
  t.match(report, {
    ok: false,
    sides: ['egl', 'cpu'],
    mismatch: { check: 'rendering', step: 0, causes: { length: 0 } },
  });
});
