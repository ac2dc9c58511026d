import type { LocalVectorEnv, MakeVecOptions, VectorEnv } from '../env/index.js';
import { makeLocalVec } from '../env/make.js';

/** Creates a batch of envs, on native threads or on a server. Env i runs task i modulo the task count. */
export function makeVec<Type extends string>(
  options: MakeVecOptions<Type> & { server?: undefined },
): Promise<LocalVectorEnv>;
export function makeVec<Type extends string>(options: MakeVecOptions<Type>): Promise<VectorEnv>;
export async function makeVec(options: MakeVecOptions): Promise<VectorEnv> {
  if (options?.server === undefined) return makeLocalVec(options);
  return (await import('./client/connect.js')).connectVectorEnv(options);
}
