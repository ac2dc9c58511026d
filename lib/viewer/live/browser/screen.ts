// Builds the DOM for a scene, and applies its updates.
import { createElement, queryElement } from '../../../eval/report/browser/dom.js';
import { type Command, MAX_SAMPLES, type Sample, type Scene, type Update } from '../protocol.js';
import type { Binding } from './input.js';
import { Plot } from './plots.js';

const NO_LIMIT = 2 ** 31 - 1;
const HELP = {
  person: 'Hold Shift for full speed, or use a gamepad. P pauses, the full stop steps, and Enter resets.',
  policy: 'The policy is playing. P pauses, the full stop steps, and Enter resets.',
  recording:
    'Your first move starts the episode. Hold Shift for full speed. Enter saves, and Backspace starts again.',
};

export function showBadge(text: string, className: string): void {
  queryElement('#status').hidden = false;
  Object.assign(queryElement('#status .badge'), { textContent: text, className: `badge ${className}` });
}

export class Screen {
  readonly #scene: Scene;
  readonly #canvases: HTMLCanvasElement[];
  readonly #sliders: [HTMLInputElement, HTMLOutputElement][] = [];
  readonly #plots: Plot[];
  #samples: Sample[] = [];
  #resetCount = 0;

  constructor(scene: Scene, bindings: Binding[], sendCommand: (command: Command) => void) {
    const { title, driver, hasOrbit, cameras, controls, stateNames } = scene;
    this.#scene = scene;
    document.title = `${title} · mjgym`;
    Object.assign(queryElement('h1'), { textContent: title, title });
    queryElement('#actions small').textContent = HELP[driver];
    queryElement('#reset').hidden = driver === 'recording';
    queryElement('#verdicts').hidden = driver !== 'recording';
    queryElement('#hint').hidden = !hasOrbit;
    queryElement('#main').classList.toggle('orbit', hasOrbit);

    // Without an orbit camera, the first camera uses the main canvas.
    const sideFigures = cameras
      .slice(hasOrbit ? 0 : 1)
      .map((name) =>
        createElement(
          'figure',
          {},
          createElement('canvas', { className: 'picture' }),
          createElement('figcaption', { title: name }, name.replace('observation.images.', '')),
        ),
      );
    queryElement('#cameras').replaceChildren(...sideFigures);
    this.#canvases = [...document.querySelectorAll<HTMLCanvasElement>('canvas.picture')];

    const rows = controls.flatMap(({ name, low, high }, control) => {
      const id = `control-${control}`;
      const slider = createElement('input', {
        id,
        type: 'range',
        min: `${low}`,
        max: `${high}`,
        step: 'any',
      });
      slider.readOnly = driver === 'policy';
      slider.oninput = () => sendCommand({ type: 'set', control, value: slider.valueAsNumber });
      this.#sliders.push([slider, createElement('output')]);
      const keys = createElement(
        'span',
        {},
        ...(bindings[control]?.keys ?? []).map((key) => createElement('kbd', {}, key)),
      );
      return [keys, createElement('label', { htmlFor: id, title: name }, name), ...this.#sliders[control]];
    });
    queryElement('#controls').replaceChildren(...rows);
    this.#plots = [
      new Plot(queryElement('#reward'), ['reward'], 1),
      new Plot(queryElement('#state'), stateNames, 2),
    ];
  }

  show(update: Update, frames: ImageBitmap[]): void {
    for (const [index, frame] of frames.entries()) {
      const [canvas, { width, height }] = [this.#canvases[index], frame];
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      canvas.getContext('2d', { alpha: false })?.drawImage(frame, 0, 0);
      frame.close();
    }
    if (update.resetCount !== this.#resetCount) this.#startEpisode(update);
    this.#samples = [...this.#samples, ...update.samples].slice(-MAX_SAMPLES);
    if (update.samples.length > 0) for (const plot of this.#plots) plot.draw(this.#samples);
    for (const [index, [slider, output]] of this.#sliders.entries()) {
      if (!slider.matches(':active')) slider.value = String(update.action[index] ?? 0);
      output.value = update.action[index]?.toFixed(2) ?? '';
    }
    this.#showStatus(update);
  }

  remove(): void {
    for (const plot of this.#plots) plot.remove();
  }

  #startEpisode({ resetCount, seed, episode, instruction }: Update): void {
    this.#resetCount = resetCount;
    this.#samples = [];
    queryElement('#instruction').textContent = instruction === this.#scene.title ? '' : instruction;
    if (queryElement('#reset').matches(':has(input:focus)')) return; // the user is typing
    queryElement<HTMLInputElement>('#seed').value = String(seed);
    queryElement<HTMLInputElement>('#episode').value = String(episode ?? 0);
  }

  #showStatus({ ending, isSuccess, isPaused, steps, sumReward, seed, speed, note }: Update): void {
    const { stepLimit, fps, driver } = this.#scene;
    if (ending) showBadge(ending, isSuccess ? 'success' : 'ended');
    else if (isPaused) showBadge(driver === 'recording' && steps === 0 ? 'Ready' : 'Paused', 'paused');
    else showBadge(driver === 'recording' ? 'Recording' : 'Playing', isSuccess ? 'success' : 'playing');
    const step = stepLimit === NO_LIMIT ? `step ${steps}` : `step ${steps}/${stepLimit}`;
    const statusParts = [
      step,
      `${(steps / fps).toFixed(2)} s`,
      `return ${sumReward.toFixed(1)}`,
      `seed ${seed}`,
      note,
    ];
    queryElement('#status .badge + span').textContent = statusParts.filter(Boolean).join(' · ');
    queryElement('#pause').textContent = isPaused ? 'Play' : 'Pause';
    const menu = queryElement<HTMLSelectElement>('#speed');
    if (document.activeElement !== menu) menu.value = String(speed);
  }
}
