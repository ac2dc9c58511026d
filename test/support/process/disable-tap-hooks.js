// Loaded before each test file. tap would inject its own hooks into every process that a test starts,
// which changes their signals, environment and module loading; users' processes have none.
import processOnSpawn from 'process-on-spawn';

processOnSpawn.removeAllListeners();
for (const name of Object.keys(process.env)) {
  if (name === 'NODE_OPTIONS' || name.startsWith('_TAPJS_')) delete process.env[name];
}
