// Policies that run in another process. Their libraries load on first use.
import type { Policy } from '../policy.js';
import type { EndpointOptions } from './options.js';

export type { EndpointOptions };

/** Connects to an openpi server, an mjgym bridge or lerobot-policy-server. Close the policy when done. */
export async function connectPolicy(options: EndpointOptions): Promise<Policy> {
  return (await import('./connect.js')).connectServers(options);
}
