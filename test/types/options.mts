// Must compile. Each `@ts-expect-error` fails the compilation if its line has no error.
import {
  type BenchmarkConfig,
  compareRuns,
  evaluate,
  loadCheckpoint,
  type MjgymError,
  make,
  makeVec,
  normalizeReward,
  recordDataset,
} from 'mjgym';
import { evaluateAgent, loadEnvironment } from 'mjgym/agents';

declare module 'mjgym' {
  interface BenchmarkOptions {
    puck: { puckRadius?: number };
  }
}

const envs = await makeVec({ type: 'metaworld', numEnvs: 4, obsType: 'pixels', camera_name: 'corner' });
export const pixels: Uint8Array = (await envs.reset({ seed: [1, 2, 3, null] })).obs['observation.image'].data;
make({
  type: 'libero',
  task: 'libero_goal',
  taskId: 2,
  gym_kwargs: { control_freq: 10 },
  episode_length: null,
});
make({ type: 'puck', puckRadius: 2 });
make({ type: 'undeclared', task: 'any' });
const runtimeConfig: BenchmarkConfig = { type: process.argv[2], anyOption: 1 };
await evaluate({ env: runtimeConfig, policy: 'expert', episodes: [7] as const });
await evaluate({ env: { type: 'aloha', obsType: 'state', server: 'tcp/127.0.0.1:7448' }, policy: 'zero' });
await makeVec({ ...runtimeConfig, numEnvs: 2 });

// @ts-expect-error
await makeVec({ type: 'metawrld', numEnv: 4, obsType: 5 });
// @ts-expect-error
await makeVec({ type: 'metaworld', numEnv: 4 });
// @ts-expect-error
make({ type: 'metaworld', obsType: 5 });
// @ts-expect-error
make({ type: 'metaworld', frameSkip: 5 });
// @ts-expect-error
make({ type: 'puck', puckRadios: 2 });
// @ts-expect-error
await evaluate({ env: { type: 'aloha', obsTyp: 'state' }, policy: 'zero' });
// @ts-expect-error
await evaluate({ env: { type: 'aloha' }, policy: 'zero', nEpisode: 1 });
// @ts-expect-error
await evaluate({ env: { type: 'aloha' } });
// @ts-expect-error
await recordDataset({ env: { type: 'aloha', obsTyp: 'state' }, policy: 'zero', root: 'out' });
// @ts-expect-error
await loadCheckpoint('path', { devise: 'cpu' });
// @ts-expect-error
await compareRuns('a', 'b', { forced: true });
// @ts-expect-error
normalizeReward({ gama: 0.9 });
// @ts-expect-error
await evaluateAgent({ env: loadEnvironment('kubernetes-code-search'), model: 'm', numExample: 1 });

export const isDiverged = (error: MjgymError) => error.code === 'DIVERGED';
// @ts-expect-error
export const isMistyped = (error: MjgymError) => error.code === 'DIVERGD';
