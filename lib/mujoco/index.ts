export { Batch, BatchError, type BatchOptions, type Recorder } from './batch.js';
export { ContactList } from './contacts.js';
export * from './control/index.js';
export { Data, type StatePart } from './data.js';
export { DEFAULT_ENGINE, type EngineVersion } from './engine.js';
export { mj, mjOn } from './functions/index.js';
export {
  type ElementKind,
  ENGINES,
  type Enums,
  type MjContact,
  type MjOption,
  type MjStatistic,
  type MjVisual,
  type PipelineStage,
} from './generated/fields.js';
export type * from './generated/spec.js';
export { Model } from './model.js';
export type { SettableIndex } from './model-edits.js';
export * from './render/index.js';
export { type RolloutOptions, type RolloutResult, rollout } from './rollout.js';
export type { LoadOptions, ModelSource } from './source.js';
export type { AttachOptions, ListChildrenOptions, SpecElement, SpecFields } from './spec/element.js';
export type { PluginConfig } from './spec/plugins.js';
export { Spec, type SpecKind } from './spec/spec.js';
export { type AsyncWorkOptions, runWork, runWorkAsync, Work } from './work.js';
