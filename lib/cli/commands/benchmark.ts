import { resolve } from 'node:path';
import { z } from '#zod';
import { createUnknownNameError, MjgymError } from '../../common/errors.js';
import { computeImageTag } from '../../manifest/image-tag.js';
import { MANIFEST_PATH, type ManifestEntry, readEntries } from '../../manifest/manifest.js';
import { serveOptions } from '../../serve/options.js';
import { defineCommand, reportError } from '../command.js';
import { parseFlags, readConfigFile } from '../flags.js';

const ACTIONS = ['matrix', 'run'];

function selectEntries(name: string | undefined): ManifestEntry[] {
  const entries = readEntries(readConfigFile(MANIFEST_PATH));
  const selectedEntries = entries.filter((entry) => name === undefined || entry.name === name);
  if (selectedEntries.length > 0) return selectedEntries;
  throw createUnknownNameError(
    'benchmark',
    name,
    entries.map((entry) => entry.name),
  );
}

/** A failing entry does not prevent the remaining entries from running. */
async function runEntries(entries: ManifestEntry[], root: string, outputDir: string): Promise<number> {
  const { runJob } = await import('../../manifest/runner.js');
  const failedNames: string[] = [];
  for (const entry of entries) {
    try {
      const server = parseFlags(serveOptions, [], { file: readConfigFile(entry.sim_config) }).flags;
      console.log(
        `${entry.name}: ${await runJob({ entry, server, root, outputDir: resolve(outputDir, entry.name) })}`,
      );
    } catch (error) {
      reportError(error);
      failedNames.push(entry.name);
    }
  }
  if (failedNames.length === 0) return 0;
  throw new MjgymError('BENCHMARK_FAILED', `Failed: ${failedNames.join(', ')}.`);
}

export default defineCommand({
  flags: z.object({
    root: z.string().default('.').describe(`The project directory that contains ${MANIFEST_PATH}`),
    name: z.string().optional().describe('One entry. Default: all'),
    outputDir: z
      .string()
      .min(1)
      .optional()
      .describe('Parent of one output directory per entry. Default: outputs/benchmarks in the project'),
  }),
  operands: { usage: ACTIONS.join('|'), min: 1, max: 1 },
  examples: ['mjgym benchmark run --name metaworld', 'mjgym benchmark matrix --root ../my-project'],
  async run({ name, ...paths }, [action]) {
    if (!ACTIONS.includes(action)) throw createUnknownNameError('action', action, ACTIONS);
    const root = resolve(paths.root);
    const outputDir = resolve(paths.outputDir ?? resolve(root, 'outputs/benchmarks'));
    process.chdir(root); // paths in the manifest and in server configs are relative to `root`
    const entries = selectEntries(name);
    if (action === 'run') return runEntries(entries, root, outputDir);

    const include = entries.map((entry) => ({ ...entry, sim_tag: computeImageTag(root, entry.dockerfile) }));
    console.log(JSON.stringify(name === undefined ? { include } : include[0]));
    return 0;
  },
});
