import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';

async function findFreePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts Redis on loopback for test `t`. Persistence is off, so it is empty after `kill` and `start`. */
export async function startRedis(t) {
  const port = await findFreePort();
  let child;
  const redis = {
    url: `redis://127.0.0.1:${port}`,
    start: () =>
      new Promise((resolve, reject) => {
        child = spawn('redis-server', ['--bind', '127.0.0.1', '--port', String(port), '--save', '']);
        child.stdout.on('data', (text) => String(text).includes('Ready to accept') && resolve());
        child.on('error', reject).on('exit', (code) => reject(new Error(`redis-server exited with ${code}`)));
      }),
    kill: () => child.kill('SIGKILL') && once(child, 'exit'),
  };
  t.teardown(() => redis.kill());
  await redis.start();
  return redis;
}
