// Keyboard and gamepad input, assigned to the controls in order.
import type { Control } from '../protocol.js';

/** Negative and positive direction, by physical key position on a US keyboard. */
const KEY_PAIRS = 'AD SW QE JL KI UO FH GT RY ZX CV BN 12 34 56 78 90'.split(' ');
/** Without Shift. An end effector at full deflection is too fast to control. */
const KEY_DEFLECTION = 0.5;
const DEAD_ZONE = 0.12;

const createStickReader = (axis: number, sign: number) => (gamepad: Gamepad) => {
  const value = sign * (gamepad.axes[axis] ?? 0);
  return Math.sign(value) * Math.min(1, Math.max(0, Math.abs(value) - DEAD_ZONE) / (1 - DEAD_ZONE));
};
const createButtonReader = (negative: number, positive: number) => (gamepad: Gamepad) =>
  (gamepad.buttons[positive]?.value ?? 0) - (gamepad.buttons[negative]?.value ?? 0);

/** In the standard mapping: the two sticks, the D-pad, the triggers and the bumpers. */
const GAMEPAD_AXES = [
  createStickReader(0, 1),
  createStickReader(1, -1),
  createStickReader(3, -1),
  createStickReader(2, 1),
  createButtonReader(13, 12),
  createButtonReader(14, 15),
  createButtonReader(6, 7),
  createButtonReader(4, 5),
];
/** Each has a key and a face button. */
const TOGGLE_KEYS = ['Space', 'M'];

export interface Binding {
  keys: string[];
  readGamepad?(gamepad: Gamepad): number;
}

export function createBindings(controls: Control[]): Binding[] {
  let [axisCount, toggleCount] = [0, 0];
  return controls.map(({ kind }) => {
    if (kind !== 'toggle')
      return { keys: [...(KEY_PAIRS[axisCount] ?? '')], readGamepad: GAMEPAD_AXES[axisCount++] };
    const index = toggleCount++;
    return index < TOGGLE_KEYS.length
      ? { keys: [TOGGLE_KEYS[index]], readGamepad: createButtonReader(-1, index) }
      : { keys: [] };
  });
}

/** Whether the event targets a form field or is a browser shortcut. */
export function shouldIgnoreKey({ target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean {
  return ctrlKey || metaKey || altKey || (target instanceof HTMLInputElement && target.type === 'number');
}

export class InputReader {
  bindings: Binding[] = [];
  readonly #pressedKeys = new Set<string>();
  readonly #onChange: (deflections: number[]) => void;
  #isShifted = false;
  #lastState = '';

  constructor(onChange: (deflections: number[]) => void) {
    this.#onChange = onChange;
    const onKey = (event: KeyboardEvent) => {
      const key = event.code.replace(/^(Key|Digit)/, '');
      const isBound = !shouldIgnoreKey(event) && this.bindings.some(({ keys }) => keys.includes(key));
      if (isBound) event.preventDefault();
      if (isBound && event.type === 'keydown') this.#pressedKeys.add(key);
      else this.#pressedKeys.delete(key);
      this.#isShifted = event.shiftKey;
      this.#readInputs();
    };
    // A page without focus receives no keyup event.
    const releaseKeys = () => {
      this.#pressedKeys.clear();
      this.#readInputs();
    };
    const pollGamepad = () => {
      this.#readInputs();
      requestAnimationFrame(pollGamepad);
    };
    addEventListener('keydown', onKey);
    addEventListener('keyup', onKey);
    addEventListener('blur', releaseKeys);
    document.addEventListener('visibilitychange', releaseKeys);
    pollGamepad();
  }

  #readInputs(): void {
    const gamepad = document.hidden ? undefined : navigator.getGamepads().find(Boolean);
    const deflections = this.bindings.map(({ keys, readGamepad }) => {
      const [positive, negative = 0] = keys.map((key) => Number(this.#pressedKeys.has(key))).reverse();
      return (
        (positive - negative) * (this.#isShifted ? 1 : KEY_DEFLECTION) ||
        (gamepad && readGamepad?.(gamepad)) ||
        0
      );
    });
    const state = deflections.some(Boolean) ? deflections.join() : '';
    if (state !== this.#lastState) this.#onChange(deflections);
    this.#lastState = state;
  }
}
