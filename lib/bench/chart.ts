// Renders bench.svg: one bar panel per renderer. Panels with cameras share one scale.
import { escapeHtml } from '../eval/report/page.js';
import type { Measurement, RendererChoice } from './measure.js';
import { type BenchReport, formatHeadline, formatNumber } from './report.js';

// In pixels.
const WIDTH = 880;
const MARGIN = 24;
const BAR_LEFT = 190;
const MAX_BAR_WIDTH = 380;
const ROW_HEIGHT = 24;

const STYLE = `text { font: 13px sans-serif; fill: #222 } .head { font-weight: bold } .title { font-size: 16px }
.faint { fill: #666 } .bar { fill: #9dbfe8 } .best { fill: #1d62b8 } .peer { fill: #d9730d }`;

const formatCount = (count: number, noun: string) =>
  `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

const renderText = (x: number, y: number, content: string, attributes = '') =>
  `<text x="${x}" y="${y}" ${attributes}>${escapeHtml(content)}</text>`;

function formatPanelTitle(renderer: RendererChoice, { cameras, egl_device }: BenchReport): string {
  if (renderer === 'none') return 'No cameras';
  const device = renderer === 'cpu' ? '' : ` on ${egl_device?.name}`;
  return `${cameras.join(' and ')}, ${renderer} renderer${device}`;
}

function renderRow(measurement: Measurement, y: number, scale: number, isRecommended: boolean): string[] {
  const { steps_per_second: throughput, lerobot_steps_per_second: peerThroughput } = measurement;
  const renderBar = (value: number, top: number, height: number, className: string) =>
    `<rect class="${className}" x="${BAR_LEFT}" y="${top}" width="${(scale * value).toFixed(1)}" height="${height}"/>`;
  const labels = [
    formatNumber(throughput),
    peerThroughput && `LeRobot ${formatNumber(peerThroughput)}`,
    isRecommended && 'recommended',
  ];
  return [
    renderText(
      BAR_LEFT - 8,
      y,
      `${formatCount(measurement.num_envs, 'env')}, ${formatCount(measurement.threads, 'thread')}`,
      'text-anchor="end"',
    ),
    renderBar(throughput, y - 13, 17, isRecommended ? 'best' : 'bar'),
    peerThroughput ? renderBar(peerThroughput, y - 2, 6, 'peer') : '',
    renderText(
      Math.round(BAR_LEFT + scale * Math.max(throughput, peerThroughput ?? 0)) + 6,
      y,
      labels.filter(Boolean).join('; '),
    ),
  ];
}

export function renderChartSvg(report: BenchReport): string {
  const [title, subtitle] = formatHeadline(report);
  const parts = [
    renderText(MARGIN, 32, title, 'class="head title"'),
    renderText(MARGIN, 52, subtitle, 'class="faint"'),
  ];
  let y = 52;
  for (const renderer of new Set(report.cases.map((measurement) => measurement.renderer))) {
    const cases = report.cases.filter((measurement) => measurement.renderer === renderer);
    const rates = report.cases
      .filter((measurement) => (measurement.renderer === 'none') === (renderer === 'none'))
      .flatMap((measurement) => [measurement.steps_per_second, measurement.lerobot_steps_per_second ?? 0]);
    y += 1.5 * ROW_HEIGHT;
    parts.push(renderText(MARGIN, y, formatPanelTitle(renderer, report), 'class="head"'));
    for (const measurement of cases) {
      const isRecommended = report.recommended.some(
        (recommendation) => recommendation.steps_per_second === measurement.steps_per_second,
      );
      y += ROW_HEIGHT;
      parts.push(...renderRow(measurement, y, MAX_BAR_WIDTH / Math.max(...rates), isRecommended));
    }
  }
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + MARGIN}" role="img">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
<rect width="100%" height="100%" fill="#fff"/>
${parts.filter(Boolean).join('\n')}
</svg>
`;
}
