import type { Sample } from '../backend.js';

/** A likely cause of a mismatch. `id` is stable; `message` is human-readable. */
export interface Cause {
  id:
    | 'image_flipped'
    | 'image_mirrored'
    | 'image_turned'
    | 'bgr'
    | 'permuted'
    | 'quaternion_order'
    | 'quaternion_sign'
    | 'degrees'
    | 'lag'
    | 'control_rate'
    | 'engine_version'
    | 'seed_ignored'
    | 'step_limit'
    | 'no_freeze';
  message: string;
}

/** The samples of both backends for one command. */
export interface SamplePair {
  expected: Sample;
  actual: Sample;
}
