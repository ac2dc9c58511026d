export { DifferentialIk, type IkSolution, type IkSolveOptions } from './differential-ik.js';
export type { DifferentialIkOptions } from './ik-options.js';
export { OperationalSpaceController } from './operational-space.js';
export type { GripperOptions, OperationalSpaceOptions } from './options.js';
