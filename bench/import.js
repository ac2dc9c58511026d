// `mjgym import` versus OpenVLA's regeneration procedure on the original LIBERO, with two cameras at 256 x
// 256: node bench/import.js [demonstrations for mjgym = 10] [for the original = 1]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { useLiberoAssets } from '../test/support/benchmarks/libero-assets.js';
import {
  readSoupDemonstrations,
  regenerateOnOriginal,
  writeDemonstrations,
} from '../test/support/fixtures/demonstrations.js';
import { runMjgym } from '../test/support/process/cli.js';
import { formatRatio, printTable } from './support/table.js';

const SIZE = 256;
const TARGET_RATIO = 15;
const [count = 10, peerCount = 1] = process.argv.slice(2).map(Number);

useLiberoAssets();
const directory = mkdtempSync(join(tmpdir(), 'mjgym-import-'));
const countFrames = ({ demonstrations }) =>
  Object.values(demonstrations).reduce((total, { actions }) => total + actions.length, 0);

try {
  const peerFile = readSoupDemonstrations(peerCount);
  const peerRate = countFrames(peerFile) / regenerateOnOriginal(peerFile, directory, { size: SIZE }).seconds;
  const file = readSoupDemonstrations(count);
  const path = writeDemonstrations(join(directory, 'demos.hdf5'), file);
  const rows = [
    ['mjgym import --mode=actions, AV1', ['--mode=actions']],
    ['mjgym import --mode=states, AV1', ['--mode=states']],
  ].map(([name, flags], index) => {
    const startTime = performance.now();
    const sizeFlags = [`--env.observation_width=${SIZE}`, `--env.observation_height=${SIZE}`];
    const { status, stderr } = runMjgym([
      'import',
      path,
      `--dataset.root=${join(directory, `set-${index}`)}`,
      ...sizeFlags,
      ...flags,
    ]);
    if (status !== 0) throw new Error(stderr);
    const rate = countFrames(file) / ((performance.now() - startTime) / 1000);
    return [name, rate, formatRatio(rate, peerRate, TARGET_RATIO), `${TARGET_RATIO}x`];
  });
  printTable(
    `${count} demonstrations, as whole commands; the original's first ${peerCount}, without its start-up`,
    ['Case', 'Frames/s', 'Ratio', 'Target'],
    [...rows, ['Original LIBERO, uncompressed frames', peerRate, undefined, undefined]],
  );
} finally {
  rmSync(directory, { recursive: true });
}
