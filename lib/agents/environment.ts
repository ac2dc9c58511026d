import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';
import { createUnknownNameError, MjgymError } from '../common/errors.js';
import { parseOptions } from '../common/options.js';
import { getPackagePath } from '../common/paths.js';
import { type EnvironmentArgs, type EnvironmentSettings, parseArguments } from './arguments.js';
import { ChatClient, type Message } from './chat.js';
import { type Endpoint, type PrepareOptions, prepareOptions } from './options.js';
import { checkEvidence, type Question, type Repository, readQuestions } from './questions.js';
import { type Grade, gradeRollout, JUDGE_FIELDS } from './rewards.js';
import { createSystemPrompt, runRollout, type Transcript } from './rollout.js';
import { prepareBubblewrap } from './sandbox/bubblewrap.js';
import { preparePrime } from './sandbox/prime.js';
import type { OpenSandbox } from './sandbox/sandbox.js';
import { fetchSource, getPinnedRevision, resolveLocalSource } from './source.js';
import { TOOLS } from './tools.js';

/** Each environment's default questions file. */
const ENVIRONMENTS: Record<string, string> = {
  'kubernetes-code-search': getPackagePath('benchmarks/questions/kubernetes.yaml'),
};

/** An agent and the judge, with a prepared sandbox. Many rollouts may run at once. */
export interface Session {
  /** A failure of the model or the sandbox is in the transcript's `error`. */
  rollout(question: Question, signal?: AbortSignal): Promise<Transcript>;
  /** Rejects if the judge gives no verdict. */
  grade(question: Question, transcript: Transcript, signal?: AbortSignal): Promise<Grade>;
}

/** The real path of `path`, or of its nearest existing ancestor. */
function resolveExistingAncestor(path: string): string {
  return existsSync(path) ? realpathSync(path) : resolveExistingAncestor(dirname(resolve(path)));
}

/** A repository, its questions and the settings of their rollouts. `loadEnvironment` creates it. */
export class Environment {
  /** Every argument, defaults included. */
  readonly settings: EnvironmentSettings;
  readonly repository: Repository;
  readonly questions: Question[];
  readonly tools: object[] = TOOLS;
  readonly #questionsFile: string;
  readonly #title: string;
  readonly #root: string;

  /** @internal */
  constructor(
    readonly id: string,
    args: EnvironmentArgs,
  ) {
    this.settings = parseArguments(args);
    this.#questionsFile = this.settings.questions_file ?? ENVIRONMENTS[id];
    ({ repository: this.repository, questions: this.questions } = readQuestions(this.#questionsFile));
    this.#title = this.repository.title ?? this.repository.name;
    this.#root = `/workspace/${this.repository.name}`;
    this.checkOutsideSource(this.#questionsFile);
  }

  prompt({ question }: Question): Message[] {
    return [
      { role: 'system', content: createSystemPrompt(this.#title, this.#root, this.settings) },
      { role: 'user', content: question },
    ];
  }

  /** @internal Throws if `path`, which contains reference answers, is inside `source_dir`. */
  checkOutsideSource(path: string): void {
    const { source_dir: directory } = this.settings;
    if (
      !directory ||
      !`${resolveExistingAncestor(path)}${sep}`.startsWith(resolveLocalSource(directory).replace(/\/?$/, sep))
    )
      return;
    throw new MjgymError(
      'INVALID_ARGUMENT',
      `${path} is inside source_dir, where the agent could read the reference answers. Keep it elsewhere.`,
    );
  }

  /** Checks the keys, fetches the source if it is not cached, and probes the sandbox. It calls no model. */
  async start(agent: Endpoint, options: PrepareOptions = {}): Promise<Session> {
    parseOptions('start()', prepareOptions, options);
    const { settings } = this;
    const retry = { retries: settings.max_retries, baseDelay: settings.base_delay };
    const chat = new ChatClient('model', agent, retry);
    const judgeEndpoint = {
      model: settings.judge_model,
      baseUrl: settings.judge_base_url,
      apiKeyVar: settings.judge_api_key_var,
      timeoutS: agent.timeoutS,
      samplingArgs: { ...JUDGE_FIELDS, ...settings.judge_sampling_args },
    };
    const judge = new ChatClient('judge', judgeEndpoint, retry);
    const openSandbox = await this.#prepareSandbox(options);
    return {
      rollout: (question, signal) =>
        runRollout({ chat, open: openSandbox, settings, prompt: this.prompt(question) }, signal),
      grade: (question, transcript, signal) =>
        gradeRollout({ judge, title: this.#title, question, transcript }, signal),
    };
  }

  async #prepareSandbox(options: PrepareOptions): Promise<OpenSandbox> {
    const { sandbox, source_dir: directory } = this.settings;
    if (sandbox === 'prime') {
      if (!directory)
        return preparePrime(
          getPinnedRevision(this.repository),
          this.#root,
          options.onNotice ?? console.error,
        );
      throw new MjgymError(
        'INVALID_ARGUMENT',
        "Prime's sandbox fetches the repository itself: leave out source_dir.",
      );
    }
    // Probe the sandbox first, so that a machine without one fails before the download.
    if (!directory) await prepareBubblewrap(getPackagePath('benchmarks'), this.#root);
    const tree = directory ? resolveLocalSource(directory) : await fetchSource(this.repository, options);
    checkEvidence(this, tree);
    return prepareBubblewrap(tree, this.#root);
  }
}

/** Reads the arguments and the questions. Nothing is fetched or started yet. */
export function loadEnvironment(id: string, args: EnvironmentArgs = {}): Environment {
  const name = String(id).replaceAll('_', '-');
  if (!Object.hasOwn(ENVIRONMENTS, name))
    throw createUnknownNameError('environment', id, Object.keys(ENVIRONMENTS));
  return new Environment(name, args);
}
