import type { DemonstrationFormat } from '../../../env/index.js';

const GRIPPER = 6;
/** OpenVLA's threshold on the norm of an action's pose components. */
const NOOP_NORM = 1e-4;

export const demonstrationFormat: DemonstrationFormat = {
  filePattern: /\.(hdf5|h5)$/i,
  open: async (path) => (await import('./hdf5.js')).openDemonstrationFile(path),
  // An action that only switches the gripper is not a no-op.
  isNoop: (action, previous) =>
    Math.hypot(...action.subarray(0, GRIPPER)) < NOOP_NORM &&
    (!previous || previous[GRIPPER] === action[GRIPPER]),
};
