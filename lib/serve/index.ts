// These modules load lazily, so that a program without a server never loads Zenoh.
import { parseOptions } from '../common/options.js';
import type { ServedConfig, ServerDescription } from './client/connect.js';
import type { ServeOptions } from './options.js';
import type { EnvServer, Log } from './server/server.js';

export { ProtocolError } from '../wire/errors.js';
export { makeVec } from './make-vec.js';
export type { ServerOptions } from './options.js';
export type { ServedDescriptor } from './protocol/descriptor.js';
export type { EnvServer, ServedConfig, ServeOptions, ServerDescription };

/** Starts an env server in this process. It keeps the process alive until it is closed. */
export async function serve(options: ServeOptions, log: Log = console.error): Promise<EnvServer> {
  const { serveOptions } = await import('./options.js');
  const { EnvServer } = await import('./server/server.js');
  return EnvServer.start(parseOptions('serve()', serveOptions, options), log);
}

/**
 * Describes the requested tasks on a server. Throws, listing each difference, if its configuration does not
 * match.
 */
export async function describeServer(config: ServedConfig): Promise<ServerDescription> {
  return (await import('./client/connect.js')).describeServer(config);
}
