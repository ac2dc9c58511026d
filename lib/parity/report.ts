// Formats a parity report as text.
import { formatValue } from '../common/errors.js';
import type { Mismatch, ParityReport } from './comparison.js';

function formatMismatchLines(mismatch: Mismatch, reference: string): string[] {
  const { check, field, component, seed, step, psnr, causes, image } = mismatch;
  const stepLabel =
    step === undefined ? '' : ` at ${step === 0 ? 'the reset' : `step ${step}`} of seed ${seed}`;
  const fieldLabel = component ? `${field}, ${/^\d/.test(component) ? 'component ' : ''}${component}` : field;
  const lines = [
    `First mismatch${stepLabel}: ${fieldLabel}${psnr === undefined ? '' : ` (${psnr.toFixed(1)} dB overall)`}`,
    `  ${check === 'freezing' || check === 'clean_up' ? 'expected' : reference}: ${formatValue(mismatch.expected)}`,
    `  ${mismatch.side}: ${formatValue(mismatch.actual)}`,
    ...causes.map(({ message }) => `Likely cause: ${message}.`),
  ];
  if (causes.length === 0 && step !== undefined) lines.push('No known cause matches this mismatch.');
  return image ? [...lines, `Difference image: ${image}`] : lines;
}

export function formatParityReport({ ok, sides, episodes, steps, checks, mismatch }: ParityReport): string {
  return [
    `${sides[1]} ${ok ? 'matches' : 'differs from'} ${sides[0]} (episodes: ${episodes}, steps: ${steps})`,
    ...Object.entries(checks).map(([name, status]) => `  ${name.padEnd(16)}${status}`.replaceAll('_', ' ')),
    ...(mismatch ? formatMismatchLines(mismatch, sides[0]) : []),
  ].join('\n');
}
