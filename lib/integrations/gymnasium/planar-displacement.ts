import { square } from './arithmetic.js';

export const DISPLACEMENT_METRICS = [
  'x_position',
  'y_position',
  'distance_from_origin',
  'x_velocity',
  'y_velocity',
];

/** A robot's displacement in the xy plane during one step. */
export class PlanarDisplacement {
  readonly #startPosition = new Float64Array(2);

  /** Live arrays that start with x and y: one for the velocity, and one for the reported position. */
  constructor(
    private readonly trackedPosition: Float64Array,
    private readonly reportedPosition: Float64Array,
    private readonly dt: number,
  ) {}

  recordStart(): void {
    this.#startPosition[0] = this.trackedPosition[0];
    this.#startPosition[1] = this.trackedPosition[1];
  }

  /** Writes `DISPLACEMENT_METRICS` from `offset`, and returns the x velocity. */
  writeMetrics(metrics: Float64Array, offset: number): number {
    const { trackedPosition, reportedPosition, dt } = this;
    metrics[offset] = reportedPosition[0];
    metrics[offset + 1] = reportedPosition[1];
    metrics[offset + 2] = Math.sqrt(square(reportedPosition[0]) + square(reportedPosition[1]));
    metrics[offset + 3] = (trackedPosition[0] - this.#startPosition[0]) / dt;
    metrics[offset + 4] = (trackedPosition[1] - this.#startPosition[1]) / dt;
    return metrics[offset + 3];
  }
}
