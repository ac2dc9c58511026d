// The --env.* flags, which depend on the selected benchmark.
import { z } from '#zod';
import { type BenchmarkConfig, getIntegration, registeredTypes, registerModule } from '../env/index.js';
import { getCommonSchema, toCamelCase } from '../env/registry/options.js';
import '../integrations/index.js';
import type { FlagReader } from './command.js';

/** Registers `--env.module`, if given, and returns the selected env type. */
export async function resolveSelectedType(readFlag: FlagReader): Promise<string | undefined> {
  const path = readFlag('env.module');
  const integration = path === undefined ? undefined : await registerModule(path);
  return readFlag('env.type') ?? integration?.type;
}

/** Benchmark-specific flags. They have no defaults here, because `Benchmark` applies them. */
function createIntegrationFlags(type: string): Record<string, z.ZodType> {
  const { options, lerobot } = getIntegration(type);
  const { properties = {} } = z.toJSONSchema(options ?? z.object({}), {
    io: 'input',
    unrepresentable: 'any',
  });
  const integrationFlags = Object.entries(properties).map(([name, metadata]) => {
    const flagSchema = z.unknown().superRefine((value, context) => {
      const [issue] =
        z.safeParse(options?.shape[name], value ?? undefined, { reportInput: true }).error?.issues ?? [];
      if (issue) context.addIssue({ ...issue });
    });
    return [name, flagSchema.optional().meta(metadata as z.GlobalMeta)];
  });
  const ignoredFlag = z.unknown().optional().describe('Accepted as in LeRobot; changes nothing');
  return Object.fromEntries([
    ...(lerobot?.ignored ?? []).map((name) => [toCamelCase(name), ignoredFlag]),
    ...integrationFlags,
  ]);
}

/** Returns the schema of `--env.*`. `extra` adds command-specific flags under that prefix. */
export async function createEnvFlags<Extra extends z.ZodRawShape>(readFlag: FlagReader, extra: Extra) {
  const type = await resolveSelectedType(readFlag);
  const types = registeredTypes();
  const commonFlags = {
    type: (type === undefined ? z.enum(types) : z.string().default(type)).describe(
      'The benchmark (see mjgym list). With --help, shows its own flags',
    ),
    module: z.string().optional().describe('A file whose default export is your own benchmark'),
    ...getCommonSchema().shape,
  };
  // A server may run a benchmark that is not registered locally.
  const isRegistered =
    type !== undefined && (types.includes(type) || readFlag('env.server.endpoint') === undefined);
  const integrationFlags: object = isRegistered ? createIntegrationFlags(type) : {};
  const schema = z.object({ ...commonFlags, ...integrationFlags, ...extra });
  return schema.prefault({} as z.input<typeof schema>);
}

/** Omits the flags that are not benchmark options. */
export function toEnvConfig(flags: {
  type: string;
  module?: string;
  maxParallelTasks?: number;
}): BenchmarkConfig {
  const { module: _, maxParallelTasks: __, ...config } = flags;
  return config;
}

export const configFileFlag = z
  .string()
  .optional()
  .describe('A YAML or JSON file of these flags, nested; flags override it');
