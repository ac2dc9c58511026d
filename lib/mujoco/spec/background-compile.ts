import type { SpecTree } from './tree.js';

/**
 * A compilation uses several times its model's memory, and one of libuv's four threads, which also serve
 * `fs`.
 */
const MAX_CONCURRENT_COMPILATIONS = 2;

let runningCount = 0;
const waiters: (() => void)[] = [];

/** Compiles on libuv's thread pool, and disposes of `tree`. Pass the result's handle to `finishCompile`. */
export async function compileInBackground(tree: SpecTree): Promise<{ handle: number }> {
  if (runningCount < MAX_CONCURRENT_COMPILATIONS) runningCount++;
  else await new Promise<void>((resolve) => waiters.push(resolve));
  try {
    return await new Promise((resolve) => {
      const compilation = { handle: 0 };
      const onFinished = () => resolve(compilation);
      compilation.handle = tree.engine.native.startCompile(
        compilation,
        tree.getHandleForCompile(),
        tree.files,
        onFinished,
      );
      tree.dispose();
    });
  } finally {
    const startNext = waiters.shift();
    if (startNext) startNext();
    else runningCount--;
  }
}
