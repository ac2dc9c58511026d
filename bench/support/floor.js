import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { getPackagePath } from '#lib/common/paths.js';

const programs = new Map();

function buildFloorProgram(engine) {
  const target = `floor-${engine}`;
  if (!programs.has(target)) {
    const stdout = execFileSync(process.execPath, [getPackagePath('scripts/cmake.mjs'), target], {
      encoding: 'utf8',
      stdio: 'pipe', // the error message includes its output
    });
    programs.set(target, join(stdout.trim().split('\n').at(-1), target));
  }
  return programs.get(target);
}

/** Env steps per second of bench/floor.cc replaying a call trace on a model file (.xml or .mjb). */
export function measureFloorRate(
  engine,
  modelPath,
  callTrace,
  { numEnvs = 1, threads = availableParallelism(), seconds = 1, minCalls = 1 } = {},
) {
  const directory = mkdtempSync(join(tmpdir(), 'mjgym-trace-'));
  const formatRound = ({ opensEpisode, isEnvStep, resetsData, calls, state, bodyPos = [] }) =>
    [
      ...[opensEpisode, isEnvStep, resetsData].map((flag) => (flag ? 1 : 0)),
      calls.length,
      ...calls,
      ...state,
      ...bodyPos,
    ].join(' ');
  try {
    writeFileSync(join(directory, 'trace'), callTrace.map(formatRound).join('\n'));
    const args = [modelPath, join(directory, 'trace'), numEnvs, threads, seconds, minCalls].map(String);
    return Number(execFileSync(buildFloorProgram(engine), args));
  } finally {
    rmSync(directory, { recursive: true });
  }
}
