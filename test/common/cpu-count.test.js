import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { readCgroupCpuQuota } from '#lib/common/cpu-count.js';
import { getPackagePath } from '#lib/common/paths.js';
import { runScript } from '../support/process/script.js';

const V2_MOUNT = '30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n';
const createV1Mounts = (root) =>
  `35 30 0:31 ${root} /sys/fs/cgroup/cpuset ro master:14 - cgroup cgroup rw,cpuset\n` +
  `36 30 0:32 ${root} /sys/fs/cgroup/cpu,cpuacct ro master:15 - cgroup cgroup rw,cpu,cpuacct\n`;
const createV1Quota = (directory, quota) => ({
  [`sys/fs/cgroup/cpu,cpuacct/${directory}/cpu.cfs_quota_us`]: `${quota}\n`,
  [`sys/fs/cgroup/cpu,cpuacct/${directory}/cpu.cfs_period_us`]: '100000\n',
});

/** [expected quota, /proc/self/cgroup, /proc/self/mountinfo, other files] */
const CASES = {
  'v2, docker --cpus=2.5': [2.5, '0::/\n', V2_MOUNT, { 'sys/fs/cgroup/cpu.max': '250000 100000\n' }],
  'v2, unlimited': [Infinity, '0::/\n', V2_MOUNT, { 'sys/fs/cgroup/cpu.max': 'max 100000\n' }],
  'v2, without the cpu controller': [Infinity, '0::/user.slice\n', V2_MOUNT, {}],
  'v2, a lower quota on an ancestor': [
    3,
    '0::/pods/pod:1/main\n',
    V2_MOUNT,
    {
      'sys/fs/cgroup/pods/cpu.max': 'max 100000\n',
      'sys/fs/cgroup/pods/pod:1/cpu.max': '150000 50000\n',
      'sys/fs/cgroup/pods/pod:1/main/cpu.max': '800000 100000\n',
      'sys/fs/cgroup/pods/other/cpu.max': '100000 100000\n',
    },
  ],
  'v1, on the host': [
    4,
    '5:cpuset:/\n4:cpu,cpuacct:/job\n',
    createV1Mounts('/'),
    { ...createV1Quota('.', -1), ...createV1Quota('job', 400000) },
  ],
  'v1, a container that mounts its own subtree': [
    0.5,
    '4:cpu,cpuacct:/docker/a b\n',
    createV1Mounts('/docker/a\\040b'),
    createV1Quota('.', 50000),
  ],
  'v1 beside an empty v2 hierarchy': [
    2,
    '4:cpu,cpuacct:/\n0::/\n',
    V2_MOUNT + createV1Mounts('/'),
    createV1Quota('.', 200000),
  ],
  'v1, unlimited': [Infinity, '4:cpu,cpuacct:/\n', createV1Mounts('/'), createV1Quota('.', -1)],
  'no cgroups': [Infinity, '', '', {}],
};

function writeFixture(t, [, cgroup, mountinfo, files]) {
  const root = t.testdir();
  for (const [path, text] of Object.entries({
    'proc/self/cgroup': cgroup,
    'proc/self/mountinfo': mountinfo,
    ...files,
  })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return root;
}

for (const [name, fixture] of Object.entries(CASES))
  t.test(name, async (t) => t.equal(readCgroupCpuQuota(writeFixture(t, fixture)), fixture[0]));

t.test('the default thread count on 64 CPUs is the quota, rounded up', async (t) => {
  const root = writeFixture(t, CASES['v2, docker --cpus=2.5']);
  const { stdout } = runScript(`
    import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    import os from 'node:os';
    const { readFileSync } = fs;
    fs.readFileSync = (path, ...rest) => readFileSync(/^\\/(proc|sys)\\//.test(path) ? ${JSON.stringify(root)} + path : path, ...rest);
    os.availableParallelism = () => 64;
    syncBuiltinESMExports();
    const { Batch, Model } = await import('mjgym');
    console.log(new Batch(Model.fromString('<mujoco/>'), { size: 1 }).threads);`);
  t.equal(stdout, '3\n');
});

t.test('no other file in lib/ counts CPUs', async (t) => {
  const paths = readdirSync(getPackagePath('lib'), { recursive: true }).filter(
    (path) =>
      path.endsWith('.ts') &&
      /availableParallelism|cpus\(\)\.length/.test(readFileSync(getPackagePath('lib', path), 'utf8')),
  );
  t.same(paths, [join('common', 'cpu-count.ts')]);
});
