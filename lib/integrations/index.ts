// The built-in benchmarks. Each is the default export of its directory's index, loaded on first use.

import { createRequire } from 'node:module';
import type { z } from '#zod';
import type { Integration } from '../env/index.js';
import { registerLazily } from '../env/registry/registry.js';

const BUILT_IN = ['aloha', 'gymnasium', 'libero', 'metaworld', 'metaworld_rl'];

// `make` is synchronous, so it cannot use `import()`.
const load = createRequire(import.meta.url);
for (const type of BUILT_IN) registerLazily(type, () => load(`./${type}/index.js`).default);

type SpecificOptions<Module> = Module extends { default: Integration<infer Schema> }
  ? z.input<Schema>
  : never;

declare module '../env/registry/options.js' {
  interface BenchmarkOptions {
    aloha: SpecificOptions<typeof import('./aloha/index.js')>;
    gymnasium: SpecificOptions<typeof import('./gymnasium/index.js')>;
    libero: SpecificOptions<typeof import('./libero/index.js')>;
    metaworld: SpecificOptions<typeof import('./metaworld/index.js')>;
    metaworld_rl: SpecificOptions<typeof import('./metaworld_rl/index.js')>;
  }
}
