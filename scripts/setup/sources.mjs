// The native sources and their flags, read by both binding.gyp and CMakeLists.txt:
// `node scripts/setup/sources.mjs <group>` prints a group, one item a line.
import { fileURLToPath } from 'node:url';
import { LOCK } from './paths.mjs';
import { listFiles } from './steps.mjs';

const listSources = (...directories) => directories.flatMap(listFiles).filter((path) => path.endsWith('.cc'));
const listRasterSources = (pattern) => listSources('native/render').filter((path) => pattern.test(path));

const GROUPS = {
  engines: () => LOCK.engines.map(({ version }) => version),
  addon: () => listSources('native/addon'),
  engine: () => listSources('native/engine'),
  zenoh: () => listSources('native/zenoh'),
  raster: () => listRasterSources(/(?<!\.avx2|\.avx512)\.cc$/),
  'raster-avx2': () => listRasterSources(/\.avx2\.cc$/),
  'raster-avx512': () => listRasterSources(/\.avx512\.cc$/),
  // Disable implicit fused multiply-add: results must not depend on the instruction set.
  flags: () => ['-ffp-contract=off', '-fno-math-errno', '-fvisibility=hidden'],
  'flags-avx2': () => ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt'],
  'flags-avx512': () => [...GROUPS['flags-avx2'](), '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl'],
};

export const getGroup = (name) => GROUPS[name]();

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(getGroup(process.argv[2]).join('\n'));
