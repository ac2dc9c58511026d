// The live view's WebSocket messages. The browser build includes this file.

/** The input control for one component of the action. */
export interface Control {
  name: string;
  /** A `push` returns to rest on release, a `target` keeps its value, and a `toggle` has two values. */
  kind: 'push' | 'target' | 'toggle';
  low: number;
  high: number;
}

/** Sent on connecting, and when the env is replaced. */
export interface Scene {
  type: 'scene';
  title: string;
  fps: number;
  stepLimit: number;
  /** In a `recording` the user controls the env but cannot select episodes. */
  driver: 'person' | 'policy' | 'recording';
  /** A served env has no orbit camera. */
  hasOrbit: boolean;
  cameras: string[];
  stateNames: string[];
  controls: Control[];
}

/** The step, the reward, and then the state. JSON has null for a number that is not finite. */
export type Sample = (number | null)[];

/**
 * Sent after its frames, which are binary messages: one JPEG from the orbit camera, then one per other
 * camera.
 */
export interface Update {
  type: 'update';
  /** When it changes, the earlier samples are invalid. */
  resetCount: number;
  seed: number;
  episode?: number;
  instruction: string;
  steps: number;
  sumReward: number;
  /** The episode's outcome, or empty while it runs. */
  ending: string;
  isSuccess: boolean;
  /** A status line from the caller, such as a recording's progress. */
  note: string;
  isPaused: boolean;
  speed: number;
  action: number[];
  /** The samples that this client has not received. */
  samples: Sample[];
}

/**
 * `keep` saves the current episode, `redo` discards and restarts it, and `stop` discards it and ends the
 * recording.
 */
export type Verdict = 'keep' | 'redo' | 'stop';

export type Command =
  /** The client has displayed the last update, and requests the next. */
  | { type: 'ready' }
  | { type: 'pause'; isPaused: boolean }
  | { type: 'step' }
  | { type: 'speed'; speed: number }
  | { type: 'reset'; seed: number; episode: number }
  | { type: 'verdict'; verdict: Verdict }
  /** From -1 to 1 for each control. */
  | { type: 'input'; deflections: number[] }
  | { type: 'set'; control: number; value: number }
  /** Deltas: two angles in degrees, a distance factor, and two translations in units of the distance. */
  | { type: 'orbit'; turn: number; tilt: number; zoom: number; right: number; up: number }
  | { type: 'home' };

/** The number of steps that the plots retain. */
export const MAX_SAMPLES = 1000;
