// The ONNX files that python/export_onnx.py writes beside a checkpoint.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from '#zod';
import { MjgymError } from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import { getPackagePath } from '../../common/paths.js';
import { type Checkpoint, WEIGHTS_FILE } from './checkpoint.js';
import { parseFileValue, readJson } from './files.js';
import { locateCheckpoint } from './locate.js';
import { type ExportOptions, exportOptions } from './options.js';

/** The fields of config.json that the ONNX files do not depend on, so that a run may change them. */
export const RUNTIME_FIELDS = [
  'n_action_steps',
  'temporal_ensemble_coeff',
  'num_inference_steps',
  'noise_scheduler_type',
  'clip_sample',
  'clip_sample_range',
];
const IGNORED_FIELDS = [
  'device',
  'use_amp',
  'push_to_hub',
  'repo_id',
  'private',
  'tags',
  'license',
  'pretrained_path',
];

const exportSchema = z.object({
  version: z.literal(1, 'a later mjgym wrote this export; update, or export again'),
  weights_sha256: z.string(),
  config: z.record(z.string(), z.unknown()),
  /** The features that the network reads. */
  inputs: z.array(z.string()).min(1),
  /** Diffusion's noise schedule: the cumulative product of alphas at each timestep. */
  alphas_cumprod: z.array(z.number()).default([]),
});
export type ExportRecord = z.output<typeof exportSchema>;

export const getExportPath = (directory: string, file: string) => resolve(directory, 'mjgym-onnx', file);
export const hasExport = (directory: string) => existsSync(getExportPath(directory, 'export.json'));

/** Reads export.json and throws if it is stale. `command` is the export command to suggest. */
export async function readExport(
  { directory, config }: Checkpoint,
  weightsSha256: string,
  command: string,
): Promise<ExportRecord> {
  const path = getExportPath(directory, 'export.json');
  const record = parseFileValue(exportSchema, await readJson(path), path);
  const changedFields = Object.keys({ ...config, ...record.config })
    .filter((field) => ![...RUNTIME_FIELDS, ...IGNORED_FIELDS].includes(field))
    .filter((field) => !isDeepStrictEqual(config[field], record.config[field]))
    .map((field) => `${field} in config.json`);
  if (record.weights_sha256 !== weightsSha256) changedFields.unshift(WEIGHTS_FILE);
  if (changedFields.length === 0) return record;
  throw new MjgymError(
    'STALE_EXPORT',
    `The ONNX model in ${directory} is out of date: ${changedFields.join(', ')} changed after the export. Run: ${command}`,
  );
}

export async function exportCheckpoint(path: string, input?: ExportOptions): Promise<string> {
  const options = parseOptions('exportCheckpoint()', exportOptions, input);
  const { directory } = await locateCheckpoint(path, options.revision);
  const python = options.python ?? (process.env.MJGYM_PYTHON || 'python3');
  const child = spawn(python, [getPackagePath('python', 'export_onnx.py'), resolve(directory)], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const [status, signal] = await once(child, 'exit').catch(({ code }) => [code]);
  if (status === 0) return join(directory, 'mjgym-onnx');
  throw new MjgymError(
    'EXPORT_FAILED',
    `${python} did not export ${directory} (${status ?? signal}). To use another Python, give --policy.python or set MJGYM_PYTHON.`,
  );
}
