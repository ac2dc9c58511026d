// Detects the kind of policy server from its endpoint and its first message.
import type { z } from '#zod';
import { raceWithAbort } from '../../common/abort.js';
import { createInvalidArgumentError, MjgymError } from '../../common/errors.js';
import { diffJson, formatDifferences } from '../../common/json-diff.js';
import { parseOptions } from '../../common/options.js';
import { toSnakeCase } from '../../env/registry/options.js';
import type { OpenpiRequest } from '../../integrations/openpi-requests.js';
import { toPlainValue } from '../../wire/records.js';
import { getTrainingImageSize } from '../checkpoint/training-image-size.js';
import type { Policy } from '../policy.js';
import { createPolicyPool, openReplicas, splitList } from '../pool.js';
import { wrapPolicy } from '../wrap.js';
import { BRIDGE_VERSION, createBridgePolicy } from './bridge-client.js';
import { createLerobotServerPolicy } from './lerobot-server.js';
import { LerobotSession } from './lerobot-session.js';
import { createOpenpiPolicy } from './openpi.js';
import { DEFAULT_TIMEOUT_S, type EndpointOptions, endpointOptions } from './options.js';
import { PolicySocket } from './socket.js';

type Settings = Omit<z.output<typeof endpointOptions>, 'endpoint' | 'timeoutS' | 'id' | 'signal'>;

interface ConnectionOptions {
  timeoutS: number;
  signal?: AbortSignal;
  settings: Settings;
}

function checkApplicable(server: string, settings: Settings, supportedKeys: (keyof Settings)[]): void {
  const key = Object.keys(settings).find((name) => !supportedKeys.includes(name as keyof Settings));
  if (key)
    throw new MjgymError('INVALID_ARGUMENT', `--policy.${toSnakeCase(key)} does not apply to ${server}.`);
}

async function connectZenoh(
  endpoint: string,
  { timeoutS, signal, settings }: ConnectionOptions,
): Promise<Policy> {
  checkApplicable('lerobot-policy-server', settings, [
    'renameMap',
    'nActionSteps',
    'deployment',
    'zenohConfigPath',
  ]);
  const pendingSession = LerobotSession.connect(endpoint, timeoutS, settings.zenohConfigPath);
  try {
    const session = await raceWithAbort(pendingSession, signal);
    const server = await raceWithAbort(session.describe(settings.deployment), signal);
    const { zenohConfigPath: _, ...recorded } = settings;
    return wrapPolicy(createLerobotServerPolicy(session, server, settings), {
      identity: { type: 'lerobot-policy-server', artifact: server.artifact_identity, ...recorded },
    });
  } catch (error) {
    const closed = pendingSession.then((session) => session.close()).catch(() => {});
    if (!signal?.aborted) await closed;
    throw error;
  }
}

async function connectWebSocket(
  url: URL,
  { timeoutS, signal, settings }: ConnectionOptions,
): Promise<Policy> {
  if (url.username || url.password || url.search || url.hash) {
    throw new MjgymError(
      'INVALID_ARGUMENT',
      'Results record --policy.endpoint, so it may hold no password or query. Put a key in MJGYM_POLICY_API_KEY.',
    );
  }
  const endpoint = url.origin + url.pathname.replace(/^\/$/, '');
  const apiKey = process.env.MJGYM_POLICY_API_KEY?.trim();
  const socket = new PolicySocket(url, { name: `The policy server at ${endpoint}`, timeoutS, apiKey });
  try {
    const metadata = toPlainValue(await raceWithAbort(socket.metadata, signal)) as Record<string, unknown>;
    const { renameMap, ...request } = settings;
    if (metadata.mjgym_bridge === undefined) {
      checkApplicable('openpi', settings, [
        'renameMap',
        'nActionSteps',
        'request',
        'imageSize',
        'channelsFirst',
      ]);
      // The protocol does not identify the weights, and a server can be restarted with different ones.
      const identity = { type: 'openpi', id: null, endpoint, ...settings };
      return wrapPolicy(createOpenpiPolicy(socket, request as OpenpiRequest, renameMap), { identity });
    }
    if (metadata.mjgym_bridge !== BRIDGE_VERSION)
      throw new MjgymError('INCOMPATIBLE', `The bridge at ${endpoint} is from another release of mjgym.`);
    checkApplicable('mjgym_bridge, which takes --overrides', settings, ['renameMap']);
    return wrapPolicy(createBridgePolicy(socket, renameMap), {
      identity: { type: 'bridge', ...(metadata.identity as object), ...settings },
      imageSize: getTrainingImageSize(metadata.config, (metadata.preprocessors as string[]) ?? []),
    });
  } catch (error) {
    socket.close();
    throw error;
  }
}

async function connectEndpoint(endpoint: string, options: ConnectionOptions): Promise<Policy> {
  if (/^[a-z-]+\/[^/]/.test(endpoint)) return connectZenoh(endpoint, options);
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.protocol === 'ws:' || url?.protocol === 'wss:') return connectWebSocket(url, options);
  throw createInvalidArgumentError(
    '--policy.endpoint',
    'like ws://localhost:8000 or tcp/localhost:7447',
    endpoint,
  );
}

export async function connectServers(input: EndpointOptions): Promise<Policy> {
  const {
    endpoint,
    timeoutS = DEFAULT_TIMEOUT_S,
    id,
    signal,
    ...rest
  } = parseOptions('connectPolicy()', endpointOptions, input);
  const settings = Object.fromEntries(Object.entries(rest).filter(([, value]) => value !== undefined));
  const replicas = await openReplicas(
    splitList(endpoint).map((address) => connectEndpoint(address, { timeoutS, signal, settings })),
  );
  const pool = createPolicyPool(replicas);
  const identities = replicas.map((replica) => ({ ...replica.identity, endpoint: null }));
  const differences = identities.flatMap((identity, index) =>
    diffJson(identities[0], identity).map((line) => `servers 1 and ${index + 1} differ in ${line}`),
  );
  if (differences.length > 0) {
    await pool.close?.();
    throw new MjgymError(
      'INCOMPATIBLE',
      `The servers of --policy.endpoint must serve the same policy:${formatDifferences(differences)}`,
    );
  }
  const endpoints = replicas.flatMap(({ identity }) => identity?.endpoint ?? []);
  return wrapPolicy(pool, {
    identity: {
      ...pool.identity,
      ...(endpoints.length > 0 && { endpoint: endpoints.join() }),
      ...(id && { id }),
    },
  });
}
