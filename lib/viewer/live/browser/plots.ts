// A plot of some columns of the samples against the step, with a checkbox for each.
import type UPlot from 'uplot';
import { createElement } from '../../../eval/report/browser/dom.js';
import type { Sample } from '../protocol.js';

declare const uPlot: typeof UPlot;

const COLOURS = ['#4c93f0', '#f29e4c', '#5fcf8b', '#ee6a7c', '#b18cf2', '#4fd0d9', '#e8d55a', '#c9ced8'];
const AXIS = {
  stroke: '#939bab',
  font: '11px system-ui',
  grid: { stroke: '#fff1', width: 1 },
  ticks: { show: false },
};
/** The minimum x range, so that an episode's first steps are not stretched. */
const MIN_STEPS = 100;

export class Plot {
  readonly #chart: UPlot;
  readonly #resizeObserver: ResizeObserver;
  readonly #columns: number[];

  constructor(section: HTMLElement, names: string[], firstColumn: number) {
    const [container, legend] = section.querySelectorAll<HTMLElement>('div');
    const series = names.map((label, index) => ({
      label,
      stroke: COLOURS[index % COLOURS.length],
      show: index < COLOURS.length,
      width: 1.75,
      points: { show: false },
    }));
    this.#columns = [0, ...names.map((_, index) => firstColumn + index)];
    this.#chart = new uPlot(
      {
        width: 0,
        height: 0,
        series: [{}, ...series],
        scales: {
          x: { time: false, range: (_, first, last) => [first, Math.max(last, first + MIN_STEPS)] },
          y: {
            range: (_, low, high) =>
              low === high ? [low - 1, high + 1] : uPlot.rangeNum(low, high, 0.1, true),
          },
        },
        axes: [
          { ...AXIS, size: 22 },
          { ...AXIS, size: 44 },
        ],
        legend: { show: false },
        cursor: { show: false },
      },
      [],
      container,
    );
    const checkboxes = series.map(({ label, stroke, show }, index) => {
      const checkbox = createElement('input', { type: 'checkbox', checked: show });
      checkbox.style.accentColor = stroke;
      checkbox.onchange = () => this.#chart.setSeries(index + 1, { show: checkbox.checked });
      return createElement('label', { title: label }, checkbox, label);
    });
    legend.replaceChildren(...checkboxes);
    this.#resizeObserver = new ResizeObserver(() =>
      this.#chart.setSize({ width: container.clientWidth, height: container.clientHeight }),
    );
    this.#resizeObserver.observe(container);
  }

  draw(samples: Sample[]): void {
    this.#chart.setData(
      this.#columns.map((column) => samples.map((sample) => sample[column])) as UPlot.AlignedData,
    );
  }

  remove(): void {
    this.#resizeObserver.disconnect();
    this.#chart.destroy();
  }
}
