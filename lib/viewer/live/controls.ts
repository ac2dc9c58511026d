// Converts key, stick and slider input to actions, using only the env's descriptor and action space.
import type { StepResult, VectorEnv } from '../../env/index.js';
import type { Control } from './protocol.js';

const STATE_KEY = 'observation.state';
/** The time that a target takes to cross its range at full deflection. */
const SWEEP_S = 2;

export const clamp = (value: number, low: number, high: number) => Math.min(high, Math.max(low, value));

export class Controls {
  readonly list: Control[];
  readonly #fps: number;
  /** For each target, the component of the state that it commands. */
  readonly #stateIndices: number[];
  /** Each control's value at zero deflection. */
  #restValues: number[] = [];
  #deflections: number[] = [];
  /** Latched until the next step, so that a key press between two steps takes effect. */
  #latchedDeflections: number[] = [];

  constructor({ descriptor, actionSpace }: Pick<VectorEnv, 'descriptor' | 'actionSpace'>) {
    const stateNames = descriptor.features.find(({ name }) => name === STATE_KEY)?.names ?? [];
    const { names } = descriptor.actionFeature;
    this.#fps = descriptor.fps;
    this.#stateIndices = names.map((name) =>
      descriptor.controlMode === 'delta' ? -1 : stateNames.indexOf(name),
    );
    this.list = names.map((name, index) => {
      const [low, high] = [actionSpace.low[index], actionSpace.high[index]];
      // Only position targets persist. A component with no matching state is treated as a force.
      const kind = this.#stateIndices[index] >= 0 ? 'target' : /grip/i.test(name) ? 'toggle' : 'push';
      const finiteLow = Number.isFinite(low) ? low : Math.min(-1, high - 2);
      return { name, kind, low: finiteLow, high: Number.isFinite(high) ? high : Math.max(1, finiteLow + 2) };
    });
  }

  /**
   * Sets the targets to the initial pose. In some benchmarks, initial states and actions exceed the action
   * bounds.
   */
  startEpisode(step: StepResult): void {
    this.#latchedDeflections = [];
    this.#restValues = this.list.map((control, index) => {
      if (control.kind !== 'target')
        return control.kind === 'toggle' ? control.low : clamp(0, control.low, control.high);
      const initialValue = step.obs[STATE_KEY].data[this.#stateIndices[index]];
      const margin = (control.high - control.low) / 2;
      if (initialValue < control.low) control.low = initialValue - margin;
      if (initialValue > control.high) control.high = initialValue + margin;
      return initialValue;
    });
  }

  setDeflections(deflections: readonly number[]): void {
    for (const [index, { kind, low, high }] of this.list.entries()) {
      if (!deflections[index]) continue;
      this.#latchedDeflections[index] = deflections[index];
      if (kind === 'toggle' && !this.#deflections[index])
        this.#restValues[index] = this.#restValues[index] === high ? low : high;
    }
    this.#deflections = [...deflections];
  }

  setValue(index: number, value: number): void {
    const control = this.list[index];
    if (control) this.#restValues[index] = clamp(value, control.low, control.high);
  }

  /** The next step's action, without consuming latched input. */
  peekAction(): number[] {
    return this.list.map(({ kind, low, high }, index) => {
      const deflection =
        kind === 'toggle' ? 0 : this.#deflections[index] || this.#latchedDeflections[index] || 0;
      const scale = (high - low) / (kind === 'push' ? 2 : SWEEP_S * this.#fps);
      return clamp((this.#restValues[index] ?? 0) + deflection * scale, low, high);
    });
  }

  /** The action for one step. */
  consumeAction(): Float32Array {
    const action = this.peekAction();
    for (const [index, { kind }] of this.list.entries())
      if (kind === 'target') this.#restValues[index] = action[index];
    this.#latchedDeflections = [];
    return Float32Array.from(action);
  }
}
