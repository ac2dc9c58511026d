export { type DType, rowOf, type Tensor } from '../common/tensor.js';
export { checkEnv } from './check-env.js';
export type { ActionInput, ActionsInput, ChunkInput } from './contract/arguments.js';
export type { StepFrames } from './contract/command.js';
export type { Demonstration, DemonstrationFile, DemonstrationFormat } from './contract/demonstrations.js';
export type { Descriptor, Feature } from './contract/descriptor.js';
export {
  type ControlMode,
  type Conventions,
  defineIntegration,
  type Integration,
} from './contract/integration.js';
export { type CanonicalObservation, canonicalObservation, type Observation } from './contract/observation.js';
export type {
  ChunkOptions,
  EnvOptions,
  FrameChoice,
  FrameOptions,
  RecvOptions,
  ResetOptions,
  SlotReset,
  TaskRef,
  VectorOptions,
  VectorResetOptions,
} from './contract/options.js';
export type {
  ChunkResult,
  EnvFailure,
  EnvTimings,
  RecvResult,
  SlotResult,
  SlotStep,
  StepResult,
} from './contract/results.js';
export { Box, Dict, type Space } from './contract/spaces.js';
export type {
  Action,
  Camera,
  EpisodeStart,
  LoadedTask,
  Outcome,
  Steps,
  Task,
  TaskSpec,
} from './contract/task.js';
export {
  type SlotActions,
  type SlotCommand,
  type SlotInfo,
  VectorEnv,
} from './contract/vector-env.js';
export { conventions, envFns, type MakeOptions, type MakeVecOptions, make } from './make.js';
export { RandomState } from './random/random-state.js';
export { Rng } from './random/rng.js';
export { SeedSequence } from './random/seed-sequence.js';
export { Benchmark, type BenchmarkTask } from './registry/benchmark.js';
export type { BenchmarkConfig, BenchmarkOptions, WithEnv } from './registry/options.js';
export { getIntegration, register, registeredTypes, registerModule } from './registry/registry.js';
export { Env, type EnvStep, type Info } from './runtime/env.js';
export { LocalVectorEnv } from './runtime/local-vector-env.js';
export {
  acquireModel,
  acquireModelAsync,
  type CachedModelSource,
  type ModelLease,
} from './runtime/model-cache.js';
export type { Snapshot } from './runtime/snapshot.js';
export * from './wrappers/index.js';
