// The data embedded in report.html. The browser build compiles this file too, so it has no imports.

/** Lists the saved images of an episode. */
export interface Pictures {
  /** The observation keys whose first frames were saved. */
  cameras?: string[];
  /** The step of each frame of the filmstrip. */
  steps?: number[];
}

/** `finished` is for a benchmark without a success criterion. */
export type Outcome = 'error' | 'failure' | 'success' | 'finished';

export interface ReportTask {
  label: string;
  instruction?: string;
  /** The shell-quoted rerun command, without `--eval.episodes`. */
  command: string;
  metricNames: string[];
  firstFrames?: { episode: number; cameras: { key: string; url: string }[] };
}

/** A tuple, as a page may hold hundreds of thousands. JSON has null for a number that is not finite. */
export type ReportEpisode = [
  task: number,
  episode: number,
  outcome: Outcome,
  steps: number,
  /** The return, the maximum reward and the task's metrics; or the error message. */
  values: (number | null)[] | string,
  media?: { video?: string; strip?: { url: string; steps: number[] } },
];

export interface ReportData {
  /** The seed of episode 0. */
  seed: number;
  tasks: ReportTask[];
  /** Errors, then failures, then successes. */
  episodes: ReportEpisode[];
}
