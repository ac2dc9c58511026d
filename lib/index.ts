export * from './env/index.js';
export { MjgymError } from './errors.js';
export * from './eval/index.js';
export * from './integrations/index.js';
export * from './math/index.js';
export * from './mujoco/index.js';
export { VERSION } from './paths.js';
export * from './policy/index.js';
