// The target of `#zod`, which is how lib/ imports zod. It is the copy that lazy schemas load.
import { loadZod } from './options.js';

export const z: ReturnType<typeof loadZod> = loadZod();
