// One OpenAI-compatible endpoint: the agent's or the judge's.
import { createRequire } from 'node:module';
import type OpenAI from 'openai';
import { z } from '#zod';
import { INT_MAX, MjgymError } from '../common/errors.js';
import { parseOptions } from '../common/options.js';
import {
  isSecretName,
  redactStrings,
  redactText,
  registerEnvironmentSecrets,
  registerSecret,
} from '../common/secrets.js';
import {
  getDefaultBaseUrl,
  getDefaultKeyVar,
  isSameOrigin,
  OPENAI_KEY_VAR,
  OPENAI_URL,
  readKey,
} from './api-keys.js';
import { fetchWithoutTimeout } from './fetch.js';
import { type Endpoint, endpointOptions } from './options.js';
import { isTransient, type RetryPolicy, withRetries } from './retry.js';

/** A server's additional fields, such as Gemini's thought signature, are kept. */
export interface ToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

/** A server's additional fields, such as `reasoning_content`, are kept. */
interface AssistantMessage {
  role: 'assistant';
  content: string;
  tool_calls?: ToolCall[];
}

export type Message =
  | { role: 'system' | 'user'; content: string }
  | AssistantMessage
  | { role: 'tool'; content: string; tool_call_id: string };

export interface Reply {
  /** For the transcript: text content, with secrets redacted. */
  message: AssistantMessage;
  /** For the next request: unchanged, since servers verify the signatures of reasoning fields. */
  originalMessage: Omit<AssistantMessage, 'content'>;
  /** Whether the reply was truncated at the token limit. */
  isTruncated: boolean;
  inputTokens: number;
  outputTokens: number;
}

/** Compatible servers omit or set to null many fields that OpenAI always sends. */
const completionSchema = z.object({
  choices: z
    .array(
      z.object({
        finish_reason: z.string().nullish(),
        message: z.looseObject({
          content: z.union([z.string(), z.array(z.looseObject({ text: z.string().optional() }))]).nullish(),
          tool_calls: z
            .array(
              z.looseObject({
                id: z.string().nullish(),
                function: z.looseObject({ name: z.string().nullish(), arguments: z.unknown().optional() }),
              }),
            )
            .nullish(),
        }),
      }),
    )
    .min(1),
  usage: z.object({ prompt_tokens: z.number().nullish(), completion_tokens: z.number().nullish() }).nullish(),
});

/** Matches the error messages of OpenAI, vLLM, llama.cpp and Anthropic. */
const CONTEXT_OVERFLOW_PATTERN = /context[ _](length|size|window)|maximum model length|prompt is too long/i;
/** A wrong key, no credit, or no such model: every other request would fail too. */
const FATAL_STATUSES = [401, 402, 404];
const MAX_ERROR_CHARS = 500;

function checkUrl(text: string, role: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search) return text;
  throw new MjgymError(
    'INVALID_ARGUMENT',
    `The ${role}'s base URL must look like http://localhost:8000/v1, with no credentials or query.`,
  );
}

/** The package is optional, since it is large and only this file uses it. */
function loadOpenAi(): typeof import('openai') {
  try {
    return createRequire(import.meta.url)('openai');
  } catch (cause) {
    throw new MjgymError('MISSING_PACKAGE', 'Agents need an optional package: npm install openai@6', {
      cause,
    });
  }
}

type RequestError = Error & { status?: number; code?: string | null; type?: string };

/** OpenAI reports an account without credit as a 429, like a rate limit. */
function isOutOfQuota({ code, type }: RequestError): boolean {
  return code === 'insufficient_quota' || type === 'insufficient_quota';
}

function getMinRetryDelay(error: unknown): number | undefined {
  if (error instanceof loadOpenAi().APIUserAbortError) return undefined;
  // Any other error is a timeout or an incomplete reply.
  if (!(error instanceof loadOpenAi().APIError)) return 0;
  if (isOutOfQuota(error) || !isTransient(error.status)) return undefined;
  return Number(error.headers?.get('retry-after')) || 0;
}

/** Null for each header in `OPENAI_CUSTOM_HEADERS`, which the SDK would send to any host. */
function createRemovedHeaders(): Record<string, null> {
  const names = process.env.OPENAI_CUSTOM_HEADERS?.match(/^[^:\n]+(?=:)/gm) ?? [];
  return Object.fromEntries(names.map((name) => [name.trim(), null]));
}

function createReply({ choices: [choice], usage }: z.output<typeof completionSchema>, turnId: number): Reply {
  const { tool_calls, ...fields } = choice.message;
  const calls = (tool_calls ?? []).map(
    ({ id, function: { name, arguments: input, ...functionFields }, ...callFields }, index): ToolCall => ({
      ...callFields,
      id: id || `call_${turnId}_${index}`,
      type: 'function',
      function: {
        ...functionFields,
        name: name ?? '',
        arguments: typeof input === 'string' ? input : JSON.stringify(input ?? {}),
      },
    }),
  );
  const originalMessage = {
    ...fields,
    role: 'assistant' as const,
    ...(calls.length > 0 && { tool_calls: calls }),
  };
  const { content } = fields;
  const text = Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '');
  return {
    message: redactStrings({ ...originalMessage, content: text }),
    originalMessage,
    isTruncated: choice.finish_reason === 'length',
    inputTokens: usage?.prompt_tokens ?? 0,
    outputTokens: usage?.completion_tokens ?? 0,
  };
}

function getRootCause(error: Error): Error {
  return error.cause instanceof Error && error.cause.message ? getRootCause(error.cause) : error;
}

export class ChatClient {
  readonly #client: OpenAI;
  readonly #fields: Record<string, unknown>;
  readonly #name: string;
  readonly #keyRemedy: string;
  readonly #timeoutS: number;
  readonly #retry: RetryPolicy;

  constructor(role: 'model' | 'judge', endpoint: Endpoint, retry: RetryPolicy) {
    const settings = parseOptions('start()', endpointOptions, endpoint);
    const { model, baseUrl = getDefaultBaseUrl(), headers = {}, samplingArgs, timeoutS } = settings;
    const baseURL = checkUrl(baseUrl, role);
    const isDefaultService = isSameOrigin(baseURL, getDefaultBaseUrl());
    const { apiKeyVar = getDefaultKeyVar(baseURL) } = settings;
    const [keyOption, urlOption] = role === 'judge' ? ['judge_api_key_var', 'judge_base_url'] : ['-k', '-b'];
    registerEnvironmentSecrets();
    const key = apiKeyVar === undefined ? undefined : readKey(apiKeyVar, keyOption);
    const secretHeaders = Object.entries(headers).filter(
      ([name]) => isSecretName(name) || /auth|key/i.test(name),
    );
    for (const [, value] of secretHeaders) registerSecret(value.replace(/^(Bearer|Basic) +/i, ''));
    this.#keyRemedy = apiKeyVar
      ? `Check the key in ${apiKeyVar}`
      : `No key was sent, since ${OPENAI_KEY_VAR} goes only to OPENAI_BASE_URL or else OpenAI: name this host's key variable with ${keyOption}`;
    // A local server needs no key.
    const needsKey = isSameOrigin(baseURL, OPENAI_URL) || (apiKeyVar ?? OPENAI_KEY_VAR) !== OPENAI_KEY_VAR;
    if (needsKey && !key && secretHeaders.length === 0)
      throw new MjgymError(
        'NO_KEY',
        apiKeyVar
          ? `The ${role} at ${baseURL} needs a key in ${apiKeyVar}, which is not set. Set it, or see ${keyOption} and ${urlOption}.`
          : `The ${role} at ${baseURL} needs a key. ${this.#keyRemedy}.`,
      );

    this.#client = new (loadOpenAi().OpenAI)({
      ...{ baseURL, apiKey: key ?? 'EMPTY', maxRetries: 0, logLevel: 'off' },
      ...(!isDefaultService && { organization: null, project: null }),
      defaultHeaders: { ...(!isDefaultService && createRemovedHeaders()), ...headers },
      fetch: fetchWithoutTimeout,
      timeout: INT_MAX, // #send applies the timeout, including to the response body
    });
    this.#fields = { ...samplingArgs, model };
    this.#name = `The ${role} ${model} at ${baseURL}`;
    this.#timeoutS = timeoutS;
    this.#retry = retry;
  }

  /** Fails with the code CONTEXT_OVERFLOW, REFUSED or ENDPOINT_FAILED. */
  async complete(request: { messages: object[]; tools?: object[] }, signal?: AbortSignal): Promise<Reply> {
    const fields = Object.entries({ ...this.#fields, ...request }).filter(([, value]) => value !== null);
    const sendRequest = () => this.#send(Object.fromEntries(fields), signal);
    const response = await withRetries(sendRequest, getMinRetryDelay, { ...this.#retry, signal }).catch(
      (error) => {
        signal?.throwIfAborted();
        throw this.#createError(error);
      },
    );
    const { data } = completionSchema.safeParse(response);
    if (!data) throw this.#createError(new Error(`not a chat completion: ${JSON.stringify(response)}`));
    return createReply(data, request.messages.length);
  }

  async #send(body: object, signal: AbortSignal | undefined): Promise<unknown> {
    const timeout = AbortSignal.timeout(Math.ceil(1000 * this.#timeoutS));
    try {
      // The client never removes its abort listener, so it gets a per-request signal.
      return await this.#client.chat.completions.create(
        body as OpenAI.ChatCompletionCreateParamsNonStreaming,
        {
          signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]),
        },
      );
    } catch (error) {
      if (!timeout.aborted || signal?.aborted) throw error;
      throw new Error(`no reply within ${this.#timeoutS} s. Raise --timeout_s (timeoutS) for a slow model.`);
    }
  }

  /** The cause is not attached, since a server may echo the key in it. */
  #createError(error: RequestError): MjgymError {
    const { status = 0, code } = error;
    const detail = redactText(getRootCause(error).message).slice(0, MAX_ERROR_CHARS);
    if (isOutOfQuota(error) || FATAL_STATUSES.includes(status)) {
      const hint =
        status === 401
          ? this.#keyRemedy
          : status === 404
            ? 'Check the model and the URL'
            : 'The account needs credit';
      return new MjgymError('REFUSED', `${this.#name} refused the request (${detail}). ${hint}.`);
    }
    const isOverflow = [400, 413, 422].includes(status) && CONTEXT_OVERFLOW_PATTERN.test(`${code} ${detail}`);
    return new MjgymError(
      isOverflow ? 'CONTEXT_OVERFLOW' : 'ENDPOINT_FAILED',
      `${this.#name} failed: ${detail}`,
    );
  }
}
