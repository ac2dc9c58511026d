export { type EpisodeRecord, type EpisodeStatistics, episodeStatistics } from './episode-statistics.js';
export { frameStack } from './frame-stack.js';
export { type Normalizer, normalizeObservation, normalizeReward, RunningStatistics } from './normalize.js';
export { timeLimit } from './time-limit.js';
export type { Layer, Transition, Wrapper } from './wrapper.js';
