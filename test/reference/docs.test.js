// The pages whose examples run Python.
import { execFileSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { getPackagePath } from '#lib/common/paths.js';
import { findFreeEndpoint } from '#lib/serve/launch.js';
import { testPage } from '../support/process/docs.js';
import { getPythonPath } from '../support/process/python.js';
import { createPythonEnv, runScript } from './serve/lerobot.js';

const prependVenvToPath = (venv) => `${dirname(getPythonPath(venv))}${delimiter}${process.env.PATH}`;

testPage('docs/parity.md', (page) => {
  page.env.PATH = prependVenvToPath('gymnasium');
  for (const name of ['rover.js', 'rover.xml'])
    copyFileSync(getPackagePath('examples/own-benchmark', name), join(page.cwd, name));
  for (const name of ['benchmarks/benchmarks.yaml', 'benchmarks/configs/rover.yaml'])
    page.save(`# ${name}`, name);
  return page.run('record_trace.py', (code) => code.replace('--record', '--steps 3 $&'));
});

testPage('docs/serving.md', async (page) => {
  await runScript('0.7', 'checkpoint.py', { directory: join(page.cwd, 'CHECKPOINT'), chunk: 500 });
  page.env = createPythonEnv({
    PATH: prependVenvToPath('lerobot-0.7'),
    PYTHONPATH: join(page.cwd, 'site'),
    OMP_NUM_THREADS: '1',
  });
  const ONE_EPISODE = '--eval.n_episodes=1 --eval.batch_size=1';
  // The checkpoint solves drawer-close-v3, so its episodes end early.
  const shortenRun = (code) =>
    code.replaceAll('push-v3', 'drawer-close-v3').replace('lerobot-eval', `$& ${ONE_EPISODE}`);

  // Installs into the project, so that the shared venv is not modified.
  const installFlags = '$& --no-deps --ignore-requires-python --target site';
  await page.run('pip install', (code) => shortenRun(code).replace('pip install', installFlags));

  const endpoint = await findFreeEndpoint();
  const useFreePort = (code) => shortenRun(code).replaceAll('tcp/127.0.0.1:7448', endpoint);
  const [serve, evaluate] = useFreePort(page.take('mjgym serve')).split('\n');
  page.start(`${serve} --zenoh.listen_endpoints=[${endpoint}]`);
  await page.shell(evaluate);
  await page.run('describeServer', useFreePort);

  const runOpenssl = (line) => execFileSync('openssl', line.split(' '), { cwd: page.cwd, stdio: 'pipe' });
  const NEW_KEY = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2';
  runOpenssl(`${NEW_KEY} -subj /CN=ca -keyout ca.key -out ca.pem`);
  runOpenssl(
    `${NEW_KEY} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE`,
  );
  const tlsEndpoint = (await findFreeEndpoint()).replace('tcp', 'tls');
  const tls = page.take('listen_private_key').replace(/tls\/[\w.]+:7448/g, tlsEndpoint);
  const [serverFlags, serverFile, clientFlags, clientFile] = tls.replace(/^\/\/ /gm, '').split('\n');
  page.write('server.json5', serverFile);
  page.write('client.json5', clientFile);
  page.start(`mjgym serve --sim.type=aloha ${serverFlags}`);
  await page.shell(`mjgym eval --env.type=aloha --policy.type=zero ${clientFlags}`);
});
