// Episode identifiers and results. Journals store them, so the keys are in LeRobot's snake_case.

export interface TaskId {
  task_group: string;
  task_id: number;
}

export interface EpisodeId extends TaskId {
  episode_ix: number;
  seed: number;
}

export interface Score {
  sum_reward: number;
  max_reward: number;
  success: boolean;
  /** At the last step. Absent if the task reports none. */
  metrics?: Record<string, number>;
}

export interface EpisodeError {
  cause: 'policy' | 'simulation' | 'server' | 'worker';
  message: string;
}

export type EpisodeOutcome = EpisodeId & { steps: number; instruction?: string } & (
    | { score: Score; error?: undefined }
    | { score?: undefined; error: EpisodeError }
  );

/** LeRobot's name for a task in directory names and in task_descriptions.json. */
export function getTaskKey(task: TaskId): string {
  return `${task.task_group}_${task.task_id}`;
}
