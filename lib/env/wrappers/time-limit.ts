import { checkInteger, INT_MAX } from '../../common/errors.js';
import type { Wrapper } from './wrapper.js';

/** Truncates episodes after `steps`, unless the task's limit is lower. */
export function timeLimit(steps: number): Wrapper {
  const maxEpisodeSteps = checkInteger('steps', steps, 1, INT_MAX);
  return { attach: () => ({ maxEpisodeSteps }) };
}
