export type { BaselineName } from './baselines.js';
export * from './checkpoint/index.js';
export {
  type Actor,
  type ImageSize,
  type Plan,
  type Policy,
  type PolicyRequest,
  type Rollout,
  stepBefore,
} from './policy.js';
export { connectPolicy, type EndpointOptions } from './remote/index.js';
