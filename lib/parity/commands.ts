// Generates the seeded resets and actions of a parity check.
import { Rng } from '../env/random/rng.js';
import { type EnvCommand, hasEnded, type ParityBackend, type Sample } from './backend.js';

// These three constants match LeRobot's check_sim_parity.py.
const FIRST_SEED = 123;
const ACTION_SEED = 17;
const ACTION_SCALE = 0.1;

export interface CommandLimits {
  episodes: number;
  /** Maximum steps per episode. */
  steps: number;
}

/** Small random actions rarely succeed, so odd episodes use the expert of `reference`, if it has one. */
export function* generateSeededCommands(
  reference: ParityBackend,
  getLatestSample: () => Sample,
  { episodes, steps }: CommandLimits,
): Generator<EnvCommand> {
  const random = new Rng(ACTION_SEED);
  const sampleAction = () =>
    Float32Array.from({ length: reference.metadata.actionSize ?? 0 }, () =>
      random.uniform(-ACTION_SCALE, ACTION_SCALE),
    );
  for (let episode = 0; episode < episodes; episode++) {
    yield { seed: FIRST_SEED + episode };
    for (let step = 0; step < steps && !hasEnded(getLatestSample()); step++) {
      yield { action: (episode % 2 === 1 && reference.getExpertAction?.()) || sampleAction() };
    }
  }
}
