import Table from 'cli-table3';

const BORDERS = [
  'top',
  'top-mid',
  'top-left',
  'top-right',
  'bottom',
  'bottom-mid',
  'bottom-left',
  'bottom-right',
];
const RULES = ['left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid'];

/**
 * Formats aligned columns without borders. The first `textColumns` are left-aligned, the rest right-aligned.
 */
export function formatTable(header: string[], rows: (string | number)[][], textColumns = 1): string {
  const table = new Table({
    head: header,
    chars: { ...Object.fromEntries([...BORDERS, ...RULES].map((name) => [name, ''])), middle: '  ' },
    style: { head: process.stdout.isTTY ? ['bold'] : [], border: [], 'padding-left': 0, 'padding-right': 0 },
    colAligns: header.map((_, column) => (column < textColumns ? 'left' : 'right')),
  });
  for (const row of rows) table.push(row);
  return table.toString().replace(/ +$/gm, '');
}
