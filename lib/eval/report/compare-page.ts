// A comparison as one HTML file, with no script or external resource.
import type { Comparison, PairedSummary } from '../results/compare.js';
import { COMPARISON_HEADERS, formatComparisonRow, formatConclusion, formatTaskLabel } from './format.js';
import { CONTROLS_STYLE, escapeHtml, renderPage } from './page.js';

const STYLE = `
.verdict { font-size: 1.15rem }
.a { color: var(--a) } .b { color: var(--b) } .none { color: var(--none) }
tr > :last-child { text-align: center; padding-block: 0; width: 16rem }
tbody tr:first-child { font-weight: 600; background: #8881 }
svg { display: block; width: 16rem; stroke: currentColor; fill: currentColor }
.scroll { overflow-x: auto } tr > :first-child { min-width: 7rem } code { overflow-wrap: anywhere }`;

/** The difference and its interval, on an axis from -100 to 100 points. */
function renderIntervalPlot(
  { difference, difference_ci95: [low, high] }: PairedSummary,
  pValue: number,
): string {
  const betterSide = difference > 0 ? 'b' : 'a';
  return `<svg class="${pValue < 0.05 ? betterSide : 'none'}" viewBox="-105 -13 210 26" aria-hidden="true">
<path d="M0 -13V13" stroke="#888" stroke-width=".5"/><path d="M${low} 0H${high}" stroke-width="2"/><circle cx="${difference}" r="3"/></svg>`;
}

function renderRow(label: string, summary: PairedSummary & { p_holm?: number }): string {
  const cells = [
    ...formatComparisonRow(label, summary).map(escapeHtml),
    renderIntervalPlot(summary, summary.p_holm ?? summary.p_value),
  ];
  return `<tr>${cells.map((cell) => `<td>${cell}</td>`).join('')}</tr>`;
}

/** `header` and `footer` are HTML, and `style` is CSS. */
export function renderComparisonPage(
  { a, b, overall, per_task, notes }: Comparison,
  { header = '', footer = '', style = '' } = {},
): string {
  const body = `${header}<h1>Success on the same episodes</h1>
<p><b class="a">A</b> <code>${escapeHtml(a)}</code><br><b class="b">B</b> <code>${escapeHtml(b)}</code></p>
<p class="verdict">${escapeHtml(formatConclusion(overall))}</p>
<ul>${notes.map((note) => `<li>${escapeHtml(note)}</li>`).join('')}</ul>
<div class="scroll" tabindex="0" role="region" aria-label="Success by task"><table>
<thead><tr>${COMPARISON_HEADERS.map((name) => `<th>${name}</th>`).join('')}
<th><span class="a">← A better</span> &emsp; <span class="b">B better →</span></th></tr></thead>
<tbody>
${[renderRow('Overall', overall), ...per_task.map((task) => renderRow(formatTaskLabel(task), task))].join('\n')}
</tbody>
</table></div>
<p><small>Episodes are paired by task, index and seed. Differences are in percentage points, with Tango's score interval,
drawn from -100 to +100. p is from the exact McNemar test; Holm's adjustment allows for testing every task, and decides
which rows are coloured.</small></p>${footer}`;
  return renderPage('mjgym comparison', CONTROLS_STYLE + STYLE + style, body, {
    allow: ["img-src 'self'", "media-src 'self'"],
  });
}
