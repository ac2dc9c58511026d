import { availableParallelism, cpus } from 'node:os';
import { formatNumber } from '#lib/bench/report.js';

/** A ratio, marked if it misses its target. */
export function formatRatio(value, peer, target = 0) {
  return `${(value / peer).toFixed(2)}x${value / peer < target ? ' (short)' : ''}`;
}

/** Prints a Markdown table. Numbers are rounded, and missing cells are dashes. */
export function printTable(title, header, rows) {
  const formatCell = (value) => (typeof value === 'number' ? formatNumber(value) : (value ?? '-'));
  const formatRow = (cells) => `| ${cells.map(formatCell).join(' | ')} |`;
  console.log(`\n${title} (${availableParallelism()} cores, ${cpus()[0].model.trim()})\n`);
  console.log([header, header.map(() => '---'), ...rows].map(formatRow).join('\n'));
}

/** Prints rows of `{ name, ours, peer, theirs, target }`. The values are rates: higher is better. */
export function printComparison(title, rows) {
  const toCells = ({ name, ours: value, peer, theirs: peerValue, target }) => [
    name,
    value,
    peer,
    peerValue,
    formatRatio(value, peerValue, target),
    target && `${target}x`,
  ];
  printTable(title, ['Case', 'mjgym', 'Peer', 'Its rate', 'Ratio', 'Target'], rows.map(toCells));
}
