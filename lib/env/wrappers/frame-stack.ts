import { checkInteger } from '../../common/errors.js';
import { ARRAY_TYPES, type NumberArray } from '../../common/tensor.js';
import { Box } from '../contract/spaces.js';
import type { Wrapper } from './wrapper.js';

const MAX_DEPTH = 256;

function createStackedSpace(space: Box, depth: number): Box {
  const shape = [depth, ...space.shape];
  if (space.dtype === 'uint8') return new Box(0, 255, shape, 'uint8');
  const repeatBound = (bound: ArrayLike<number>) =>
    Array.from({ length: depth }, () => Array.from(bound)).flat();
  return new Box(repeatBound(space.low), repeatBound(space.high), shape, space.dtype);
}

/** Adds to every observation a leading axis of its last `depth` values, oldest first. A reset fills them all. */
export function frameStack(depth: number): Wrapper {
  checkInteger('depth', depth, 1, MAX_DEPTH);
  return {
    attach(numEnvs, inputSpaces) {
      const stacks = Object.entries(inputSpaces).map(([key, space]) => {
        const history: NumberArray = new ARRAY_TYPES[space.dtype](numEnvs * depth * space.size);
        return { key, space, history };
      });
      return {
        spaces: Object.fromEntries(stacks.map(({ key, space }) => [key, createStackedSpace(space, depth)])),
        memory: stacks.map(({ history }) => history),
        needsFrames: stacks.some(({ space }) => space.dtype === 'uint8'),
        apply({ phases, obs }) {
          for (const { key, space, history } of stacks) {
            const { size } = space;
            const { data } = obs[key];
            for (const [env, phase] of phases.entries()) {
              if (phase === 'unchanged') continue;
              const stack = history.subarray(env * depth * size, (env + 1) * depth * size);
              const latest = data.subarray(env * size, (env + 1) * size);
              stack.copyWithin(0, size);
              for (let index = phase === 'reset' ? 0 : depth - 1; index < depth; index++)
                stack.set(latest, index * size);
            }
            const stacked = data instanceof Float32Array ? new Float32Array(history) : history.slice();
            obs[key] = { data: stacked, shape: [numEnvs, depth, ...space.shape] };
          }
        },
      };
    },
  };
}
