import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from '#zod';
import { type FileHashes, hashFiles } from '../../common/file-hashes.js';
import { type Checkpoint, findWeightFiles } from './checkpoint.js';
import { parseFileValue, readJson } from './files.js';
import { locateCheckpoint } from './locate.js';

const ADAPTER_CONFIG_FILE = 'adapter_config.json';
const adapterSchema = z.object({
  base_model_name_or_path: z.string().min(1),
  revision: z.string().nullish(),
});

/** A PEFT (LoRA) checkpoint stores only an adapter, so its actions also depend on its base model's weights. */
async function hashAdapterInputs(configPath: string): Promise<FileHashes> {
  const adapter = parseFileValue(adapterSchema, await readJson(configPath), configPath);
  const base = adapter.base_model_name_or_path;
  const { directory } = await locateCheckpoint(
    base,
    existsSync(base) ? undefined : (adapter.revision ?? undefined),
  );
  return {
    [ADAPTER_CONFIG_FILE]: await hashFiles([configPath]),
    base_model: await hashFiles(await findWeightFiles(directory)),
  };
}

/** The hashes of every file that determines the actions. No path is included: paths differ between machines. */
export async function hashCheckpoint({ directory, weightFiles, settingFiles }: Checkpoint) {
  const adapterConfig = join(directory, ADAPTER_CONFIG_FILE);
  return {
    weights_sha256: await hashFiles(weightFiles),
    settings_sha256: await hashFiles(settingFiles),
    ...(existsSync(adapterConfig) && { files: await hashAdapterInputs(adapterConfig) }),
  };
}
