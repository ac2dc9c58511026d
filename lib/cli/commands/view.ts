import { once } from 'node:events';
import { statSync } from 'node:fs';
import { z } from '#zod';
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { type BenchmarkConfig, register } from '../../env/index.js';
import type { EngineVersion } from '../../mujoco/index.js';
import { applyPolicyImageSize } from '../../policy/image-size.js';
import type { Policy } from '../../policy/index.js';
import { awaitPolicy } from '../../rollout/policy-watchdog.js';
import { makeVec } from '../../serve/make-vec.js';
import { defineCommand, type FlagReader } from '../command.js';
import { configFileFlag, createEnvFlags, resolveSelectedType, toEnvConfig } from '../env-flags.js';
import { runInterruptible } from '../interrupt.js';
import { loadPolicy, policyFlags } from '../policy-flags.js';

async function createFlagsSchema(readFlag: FlagReader) {
  const env = await createEnvFlags(readFlag, {});
  return z.object({
    env: (await resolveSelectedType(readFlag)) === undefined ? env.unwrap().optional() : env,
    taskId: z.int().min(0).optional().describe('Within the suite. Default: its first'),
    ...policyFlags,
    seed: z
      .int()
      .min(0)
      .max(2 ** 52)
      .default(1000)
      .describe('Episode e gets seed + e, as in mjgym eval'),
    episode: z.int().min(0).max(1e9).default(0).describe('Index of the first episode'),
    engine: z.string().optional().describe('The MuJoCo version for a model file. Default: the newest'),
    packageRoot: z.string().optional().describe("The directory of a URDF's package:// paths"),
    port: z.int().min(0).max(65535).default(0).describe('On 127.0.0.1; 0 takes any free one'),
    configPath: configFileFlag,
  });
}

type Flags = z.output<Awaited<ReturnType<typeof createFlagsSchema>>>;

function printViewerUrl(title: string, url: string): void {
  console.log(`Showing ${title} at ${url} (Ctrl-C stops)`);
}

async function showResults(directory: string, port: number, signal: AbortSignal): Promise<void> {
  const viewer = await (await import('../../viewer/results.js')).viewResults(directory, port);
  printViewerUrl(directory, viewer.url);
  if (!signal.aborted) await once(signal, 'abort');
  await viewer.close();
}

async function showEnv(
  config: BenchmarkConfig,
  policy: Policy | undefined,
  flags: Flags,
  signal: AbortSignal,
) {
  const { LiveView } = await import('../../viewer/live/live-view.js');
  const { runLiveView } = await import('../../viewer/live/play.js');
  const { taskId, seed, episode, port } = flags;
  await using envs = await makeVec({
    ...applyPolicyImageSize(config, policy, console.error),
    taskId,
    server: undefined,
  });
  const watchdog = { signal, onNotice: console.error };
  await awaitPolicy('admit', policy?.admit?.(envs), watchdog);
  const view = await LiveView.open(policy ? 'policy' : 'person', port);
  try {
    signal.throwIfAborted();
    signal.addEventListener('abort', () => view.close());
    printViewerUrl(envs.spec.name, view.url);
    await runLiveView(view, envs, { seed: seed + episode, episode }, policy, watchdog).catch((error) => {
      if (!signal.aborted) throw error; // Ctrl-C is the normal way to end the view
    });
  } finally {
    await view.close();
  }
}

async function registerModelFile(path: string, { engine, packageRoot }: Flags): Promise<BenchmarkConfig> {
  const { createModelFileIntegration } = await import('../../integrations/model-file/index.js');
  const integration = createModelFileIntegration(path, { isInteractive: true });
  register(integration);
  return { type: integration.type, engine: engine as EngineVersion | undefined, packageRoot };
}

export default defineCommand({
  flags: createFlagsSchema,
  configFlag: 'config_path',
  operands: { usage: '[results directory | model file]', min: 0, max: 1 },
  examples: [
    'mjgym view --env.type=metaworld --env.task=pick-place-v3 --policy.type=expert',
    'mjgym view arm.xml',
    'mjgym view outputs/eval --port=8080',
  ],
  async run(flags, [operand]) {
    const { env, engine, port } = flags;
    if (env && operand !== undefined)
      throw createInvalidArgumentError('With --env.type, the file or directory', 'omitted', operand);
    // A path to report.html or eval_info.json selects its parent directory.
    const path = (operand ?? 'outputs').replace(/(?<=^|[/\\])(report\.html|eval_info\.json)$/, '.');
    const isModel = !env && statSync(path, { throwIfNoEntry: false })?.isFile();
    const hasPolicy = Object.values(flags.policy).some((value) => value !== undefined);
    if (hasPolicy && !env && !isModel)
      throw new MjgymError('INVALID_ARGUMENT', 'A policy requires an env: --env.type or a model file.');
    if (engine && !isModel)
      throw new MjgymError('INVALID_ARGUMENT', '--engine is for a model file. An env takes --env.engine.');

    const config = env ? toEnvConfig(env) : isModel && (await registerModelFile(path, flags));
    const policy = hasPolicy ? await loadPolicy(flags) : undefined;
    return runInterruptible(async (signal) => {
      await (config ? showEnv(config, policy, flags, signal) : showResults(path, port, signal));
      return 0;
    }, 'Stopped.').finally(() => policy?.close?.());
  },
});
