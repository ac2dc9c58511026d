// The entry point `mjgym/agents`. It loads no native code.
export type { MjgymErrorCode } from '../common/error-codes.js';
export { MjgymError } from '../common/errors.js';
export type { EnvironmentArgs } from './arguments.js';
export type { Message, ToolCall } from './chat.js';
export { type Environment, loadEnvironment, type Session } from './environment.js';
export {
  type AgentResults,
  evaluateAgent,
} from './evaluate.js';
export type { AgentProgress, EvaluateAgentOptions } from './evaluate-options.js';
export type { Endpoint } from './options.js';
export type { Question, Repository } from './questions.js';
export type { Metadata, ResultRow } from './results.js';
export type { Grade } from './rewards.js';
export type { RolloutError, StopCondition, Transcript } from './rollout.js';
export type { GroupSummary, Summary } from './summary.js';
