import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from '#zod';
import { compareRuns } from '../../eval/index.js';
import { renderComparisonPage } from '../../eval/report/compare-page.js';
import {
  COMPARISON_HEADERS,
  formatComparisonRow,
  formatConclusion,
  formatTaskLabel,
} from '../../eval/report/format.js';
import { compareOptions } from '../../eval/results/compare.js';
import { defineCommand } from '../command.js';
import { formatTable } from '../table.js';

export default defineCommand({
  flags: z.object({
    html: z
      .string()
      .regex(/\.html?$/i, 'expected a name that ends in .html')
      .optional()
      .describe('Also write the comparison as a page, to this file'),
    json: z.boolean().default(false).describe('Print JSON instead of the table'),
    ...compareOptions.shape,
  }),
  operands: { usage: '<A> <B>', min: 2, max: 2 },
  examples: [
    'mjgym compare out/baseline out/new --html=comparison.html',
    'mjgym compare lerobot/eval_info.json out/new',
  ],
  async run({ html, json, ...options }, [a, b]) {
    const comparison = await compareRuns(a, b, options);
    const { per_task, overall, notes } = comparison;
    const rows = [
      ...per_task.map((task) => formatComparisonRow(formatTaskLabel(task), task)),
      formatComparisonRow('Overall', overall),
    ];
    const lines = [
      `A: ${a}`,
      `B: ${b}`,
      '',
      formatTable(COMPARISON_HEADERS, rows),
      '',
      formatConclusion(overall),
      ...notes,
    ];
    console.log(json ? JSON.stringify(comparison, null, 2) : lines.join('\n'));
    if (html) {
      await mkdir(dirname(html), { recursive: true });
      await writeFileAtomic(html, renderComparisonPage(comparison));
      console.error(`Page: ${html}`);
    }
    return 0;
  },
});
