// The fixture is `draccus.encode(make_env_config(type), EnvConfig)` from LeRobot 0.6.1 and 0.7.1.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Benchmark } from 'mjgym';
import t from 'tap';
import { parseCommand } from '#lib/cli/command.js';
import evalCommand from '#lib/cli/commands/eval.js';
import listCommand from '#lib/cli/commands/list.js';
import recordCommand from '#lib/cli/commands/record.js';
import { toEnvConfig } from '#lib/cli/env-flags.js';

const SAVED_ENVS = JSON.parse(readFileSync(new URL('fixtures/lerobot-envs.json', import.meta.url)));
// LeRobot 0.6.1's default task is not in Meta-World 3, so a saved config always sets `task`.
SAVED_ENVS['metaworld 0.6'].task = 'metaworld-push-v3';
const configPath = join(t.testdir(), 'config.json');

async function parseConfig(command, config) {
  writeFileSync(configPath, JSON.stringify(config));
  return (await parseCommand('mjgym', command, [`--config_path=${configPath}`])).flags;
}

for (const [name, env] of Object.entries(SAVED_ENVS)) {
  t.test(`the env block of ${name} selects the default settings`, async (t) => {
    const expected = new Benchmark({ type: env.type, task: env.task }).simConfig();
    const parsedEnvs = [
      (await parseConfig(evalCommand, { env })).env,
      (await parseConfig(listCommand, { env })).env,
      (await parseConfig(recordCommand, { robot: { env } })).robot.env,
    ];
    for (const flags of parsedEnvs) t.strictSame(new Benchmark(toEnvConfig(flags)).simConfig(), expected);
  });
}

t.test('an edited field is applied or rejected, never dropped', async (t) => {
  const parseEdited = (name, fields) => parseConfig(evalCommand, { env: { ...SAVED_ENVS[name], ...fields } });
  t.match((await parseEdited('libero 0.7', { fps: 10, max_parallel_tasks: 3 })).env, {
    fps: 10,
    maxParallelTasks: 3,
  });
  await t.rejects(parseEdited('metaworld 0.6', { episode_length: 100 }), /--env.episode_length/);
  await t.rejects(parseEdited('metaworld 0.7', { fps: 30 }), /--env.fps/);
});
