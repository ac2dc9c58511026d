// Prime's SDK is the specification: it must work with the mock server, and mjgym must send the same requests.
import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { FieldDescriptorProto_Type as Type } from '@bufbuild/protobuf/wkt';
import t from 'tap';
import { COMMAND_SESSION } from '#lib/agents/sandbox/command-session.js';
import { preparePrime } from '#lib/agents/sandbox/prime.js';
import { getPythonPath } from '../../support/process/python.js';
import { startPrimeServer } from '../../support/servers/prime-server.js';

const root = t.testdir({ home: {}, origin: {} });
const COMMANDS = [
  'echo é; echo error >&2; exit 3',
  'echo once >> /workspace/runs; cat /workspace/runs; sleep 0.5; echo dropped',
  'echo early; sleep 60',
];
const EXPECTED = [
  { stdout: 'é\n', stderr: 'error\n', exitCode: 3 },
  { stdout: 'once\ndropped\n', stderr: '', exitCode: 0 },
  { stdout: 'early\n', stderr: '', exitCode: null, stoppedAt: 'time' },
];
const injectFault = ({ body }) => body.command?.args[1].includes('dropped') && { dropAfter: 2 };

const sdkService = await startPrimeServer(t, join(root, 'sdk'), injectFault);
const { PRIME_API_BASE_URL, PRIME_API_KEY } = process.env;
const { stdout } = await promisify(execFile)(
  getPythonPath('prime'),
  [join(import.meta.dirname, 'prime_sdk.py'), ...COMMANDS],
  { env: { PRIME_API_BASE_URL, PRIME_API_KEY, HOME: join(root, 'home'), LANG: 'C.UTF-8' } },
);
const sdk = JSON.parse(stdout);

const runGit = (args) =>
  execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args.split(' ')], {
    cwd: join(root, 'origin'),
    encoding: 'utf8',
  }).trim();
runGit('init -q');
runGit('commit --allow-empty -qm first');
const source = { url: `file://${root}/origin`, ref: 'HEAD', commit: runGit('rev-parse HEAD') };
const service = await startPrimeServer(t, join(root, 'mjgym'), injectFault);
const sandbox = await preparePrime(source, '/workspace/tree', t.fail)();
const results = [];
for (const command of COMMANDS) results.push(await sandbox.run(command, 5));
await sandbox.close();

t.test('both clients get the same results, through a dropped stream and a timeout', async (t) => {
  t.strictSame(sdk.results, EXPECTED);
  t.strictSame(results, EXPECTED);
  t.strictSame([sdkService.listDeleted(), service.listDeleted()], [[true], [true]]);
});

t.test('both clients send the same requests', async (t) => {
  const summarizeRequests = ({ requests }) => {
    const { name, idempotency_key, ...settings } = requests[0].body;
    const start = requests.findLast(({ rpc }) => rpc?.name === 'Start');
    const { command, stdin, afterSequence, sessionUuid } = start.body;
    return {
      settings,
      start: [command.cmd, command.args[0], stdin, afterSequence, sessionUuid.length],
      startFields: Object.keys(start.body).sort(),
      timeoutS: Math.round(start.headers['connect-timeout-ms'] / 5000) * 5,
      resumedAfter: requests
        .filter(({ rpc }) => rpc?.name === 'Connect')
        .map(({ body }) => body.afterSequence),
    };
  };
  t.strictSame(summarizeRequests(service), summarizeRequests(sdkService));
  t.strictSame(summarizeRequests(service).resumedAfter, [1n]);
});

t.test("every protobuf field has the SDK's number and type", async (t) => {
  for (const { name, proto } of COMMAND_SESSION.file.messages) {
    for (const field of proto.field) {
      const [number, type] = sdk.messages[name][field.name];
      t.strictSame([field.number, field.type], [number, type === Type.ENUM ? Type.INT32 : type], field.name);
    }
  }
});
