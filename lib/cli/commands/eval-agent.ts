import { z } from '#zod';
import { getDefaultBaseUrl, isSameOrigin, OPENAI_URL } from '../../agents/api-keys.js';
import { evaluateAgentOptions } from '../../agents/evaluate-options.js';
import { type AgentProgress, type Endpoint, evaluateAgent, loadEnvironment } from '../../agents/index.js';
import { createOutputPath } from '../../agents/results.js';
import { formatReward } from '../../agents/summary.js';
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { parseOptions } from '../../common/options.js';
import { Progress } from '../../eval/progress.js';
import { printAgentSummary } from '../agent-summary.js';
import { defineCommand } from '../command.js';
import { readConfigFile } from '../flags.js';
import { runInterruptible } from '../interrupt.js';

const { shape } = evaluateAgentOptions;
const recordSchema = z.record(z.string(), z.unknown());
const countSchema = z.int().min(1);
const aliasSchema = z.strictObject({ model: z.string(), url: z.string(), key: z.string().optional() });

// vf-eval's flags, with its defaults.
const flagsSchema = z.object({
  envArgs: recordSchema.default({}).describe("The environment's arguments, as JSON: see docs/code-search.md"),
  model: z.string().default('gpt-4.1-mini').describe('The agent: a model, or an alias from -e'),
  apiBaseUrl: shape.baseUrl,
  apiKeyVar: shape.apiKeyVar,
  timeoutS: shape.timeoutS,
  endpointsPath: z
    .string()
    .optional()
    .describe('A YAML or JSON file of aliases, each with model, url and key'),
  header: z
    .array(z.string())
    .default([])
    .meta({ repeatable: true })
    .describe('"Name: Value" for its requests; repeatable'),
  numExamples: shape.numExamples,
  rolloutsPerExample: shape.rolloutsPerExample,
  maxTokens: countSchema.optional().describe('Maximum tokens per reply'),
  temperature: z.number().min(0).optional().describe('Sampling temperature'),
  samplingArgs: recordSchema
    .default({})
    .describe('Fields of each request, as JSON; these override -t and -T'),
  maxConcurrent: shape.maxConcurrent,
  maxConcurrentGeneration: shape.maxConcurrentGeneration,
  maxConcurrentScoring: shape.maxConcurrentScoring,
  noInterleaveScoring: z
    .boolean()
    .default(false)
    .describe('Start scoring only after all rollouts are generated'),
  saveResults: z.boolean().default(false).describe('Save the run in a new directory under outputs/evals'),
  outputDir: shape.outputDir,
  resume: shape.resume,
  verbose: z.boolean().default(false).describe('Print every transcript in full'),
});

function parseHeader(text: string): [string, string] {
  const [, name, value] = /^\s*([\w.-]+)\s*:([ -~]*)$/.exec(text) ?? [];
  // The error omits `text`, which may contain an API key.
  if (!name)
    throw new MjgymError('INVALID_ARGUMENT', '--header takes "Name: Value", in ASCII and on one line.');
  return [name, value.trim()];
}

function resolveEndpoint(flags: z.output<typeof flagsSchema>): Endpoint {
  const {
    model,
    apiBaseUrl: url = getDefaultBaseUrl(),
    apiKeyVar: key,
    endpointsPath: path,
    maxTokens,
    temperature,
  } = flags;
  if (path?.endsWith('.py')) throw createInvalidArgumentError('-e', 'a YAML or JSON file, not Python', path);
  const aliases = path ? readConfigFile(path) : {};
  const alias = aliasSchema.safeParse(
    Object.hasOwn(aliases, model) ? aliases[model] : { model, url, key },
  ).data;
  if (!alias) throw new MjgymError('INVALID_ARGUMENT', `${model} in ${path} must have model, url and key.`);
  return {
    ...{ model: alias.model, baseUrl: alias.url, apiKeyVar: alias.key ?? key },
    headers: Object.fromEntries(flags.header.map(parseHeader)),
    // OpenAI's reasoning models reject max_tokens, and some other servers ignore max_completion_tokens.
    samplingArgs: {
      [isSameOrigin(alias.url, OPENAI_URL) ? 'max_completion_tokens' : 'max_tokens']: maxTokens,
      ...{ temperature, ...flags.samplingArgs },
    },
  };
}

function formatProgress({ done, errors, reward }: AgentProgress): string {
  const mean = done > errors ? reward / (done - errors) : null;
  return `reward ${formatReward(mean)}${errors > 0 ? `, ${errors} errors` : ''}`;
}

export default defineCommand({
  flags: flagsSchema,
  shortFlags: {
    ...{ a: 'env_args', m: 'model', b: 'api_base_url', k: 'api_key_var', e: 'endpoints_path' },
    ...{
      n: 'num_examples',
      r: 'rollouts_per_example',
      t: 'max_tokens',
      T: 'temperature',
      S: 'sampling_args',
    },
    ...{ c: 'max_concurrent', N: 'no_interleave_scoring', s: 'save_results', v: 'verbose' },
  },
  operands: { usage: '<environment>', min: 1, max: 1 },
  examples: [
    'mjgym eval-agent kubernetes-code-search -m gpt-4o-mini -n 5 -r 3 -s',
    `mjgym eval-agent kubernetes-code-search -m qwen3 -b http://localhost:8000/v1 -a '{"max_turns": 10}'`,
  ],
  async run(flags, [id]) {
    if (flags.resume && !flags.outputDir)
      throw new MjgymError(
        'INVALID_ARGUMENT',
        '--resume needs --output-dir: the directory of the run to resume.',
      );
    const env = loadEnvironment(id, flags.envArgs);
    const agent = resolveEndpoint(flags);
    const outputDir =
      flags.outputDir ?? (flags.saveResults ? createOutputPath(env.id, agent.model) : undefined);
    const resumeHint = outputDir
      ? ` To finish, run the same command with --resume --output-dir=${outputDir}`
      : '';
    const progress = new Progress('rollouts');
    let hasStarted = false;

    return runInterruptible(async (signal) => {
      const results = await evaluateAgent({
        ...parseOptions('eval-agent', evaluateAgentOptions.strip(), {
          ...flags,
          ...agent,
          env,
          outputDir,
          signal,
        }),
        interleaveScoring: !flags.noInterleaveScoring,
        onNotice: (message) => progress.note(message),
        onProgress(progressInfo) {
          hasStarted = true;
          progress.update(progressInfo.done, progressInfo.total, formatProgress(progressInfo));
        },
      })
        .catch((error) => {
          if (hasStarted && error instanceof MjgymError) error.message += resumeHint;
          throw error;
        })
        .finally(() => progress.stop());
      return printAgentSummary(results, outputDir, flags.verbose);
    }, `Stopped.${resumeHint}`);
  },
});
