// TLS and access control, through Zenoh's own config file.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeServer, makeVec } from 'mjgym';
import t from 'tap';
import { findFreeEndpoint } from '#lib/serve/launch.js';
import { startServer } from '../../support/servers/env-server.js';

const cwd = t.testdir();
const runOpenssl = (line) => execFileSync('openssl', line.split(' '), { cwd, stdio: 'pipe' });
const NEW_KEY = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2';
for (const name of ['ca', 'untrusted'])
  runOpenssl(`${NEW_KEY} -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`);
runOpenssl(
  `${NEW_KEY} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE`,
);

function writeConfigFile(name, config) {
  writeFileSync(join(cwd, `${name}.json5`), JSON.stringify(config));
  return join(cwd, `${name}.json5`);
}
const writeTlsConfig = (name, tls) => writeConfigFile(name, { transport: { link: { tls } } });
const writeTrustConfig = (name) => writeTlsConfig(name, { root_ca_certificate: join(cwd, `${name}.pem`) });

t.test('only a client that trusts the certificate connects', async (t) => {
  const endpoint = (await findFreeEndpoint()).replace('tcp', 'tls');
  const identity = {
    listen_private_key: join(cwd, 'server.key'),
    listen_certificate: join(cwd, 'server.pem'),
  };
  await startServer(t, {
    zenoh: { listenEndpoints: [endpoint], configFile: writeTlsConfig('server', identity) },
  });
  const envs = await makeVec({ type: 'toy', server: { endpoint, zenohConfigPath: writeTrustConfig('ca') } });
  await envs.reset();
  t.equal((await envs.step([0])).reward[0], 1);
  await envs.close();
  for (const server of [
    { endpoint, zenohConfigPath: writeTrustConfig('untrusted') },
    { endpoint: endpoint.replace('tls', 'tcp') },
  ]) {
    await t.rejects(makeVec({ type: 'toy', server: { ...server, handshakeTimeoutS: 0.5 } }), {
      code: 'NO_SERVER',
    });
  }
});

t.test('access control can let clients look but not open', async (t) => {
  const rule = {
    id: 'open',
    permission: 'deny',
    flows: ['ingress'],
    messages: ['query'],
    key_exprs: ['**/open'],
  };
  const access_control = {
    ...{ enabled: true, default_permission: 'allow', rules: [rule] },
    ...{ subjects: [{ id: 'anyone' }], policies: [{ rules: ['open'], subjects: ['anyone'] }] },
  };
  const { endpoint, server } = await startServer(t, {
    zenoh: { configFile: writeConfigFile('acl', { access_control }) },
  });
  t.ok(await describeServer({ server: endpoint }));
  const envs = await makeVec({ type: 'toy', server: { endpoint, timeoutS: 1 } });
  await t.rejects(envs.reset(), { message: /did not answer the open request/ });
  t.equal(server.sessions, 0);
  await envs.close();
});
