// Wrappers operate on whole batches. This applies them to chunks and to subsets of the envs.

import type { Command } from '../contract/command.js';
import { getPhases, IDLE_RECORD, type RecordLayout, type StepRecord } from '../contract/step-record.js';
import type { EnvGroup } from './env-group.js';

/** Replaces each record of `commands` with the wrappers' output, one step of the batch at a time. */
export function wrapRecords(
  commands: readonly Command[],
  { slots, wrappers, loaded }: EnvGroup,
  inputLayout: RecordLayout,
  outputLayout: RecordLayout,
): void {
  const sequences = commands.map((command) => command.listRecords());
  const stepCount = sequences.reduce((count, { length }) => Math.max(count, length), 0);
  for (let step = 0; step < stepCount; step++) {
    const records = new Array<StepRecord>(slots.length).fill(IDLE_RECORD);
    for (const [row, { index }] of commands.entries()) records[index] = sequences[row][step] ?? IDLE_RECORD;
    const result = inputLayout.stack(records, loaded.metricNames);
    if (wrappers.needsFrames) result.obs = inputLayout.addMissingImages(result.obs, slots.length);
    wrappers.apply({ ...result, ...getPhases(records) });

    for (const [row, { index }] of commands.entries()) {
      if (step >= sequences[row].length) continue;
      const input = records[index];
      const output = outputLayout.extractRecord(result, index, input.phase);
      // Copies, since a view would retain the whole batch.
      const observations = output.observations.map((values, field) =>
        input.observations[field] === undefined && !wrappers.needsFrames ? undefined : values?.slice(),
      );
      sequences[row][step] = { ...output, observations };
    }
  }
  for (const [row, command] of commands.entries()) {
    const records = sequences[row];
    if (command.resetRecord) command.resetRecord = records.pop();
    command.lastRecord = records.pop() as StepRecord;
    command.earlierRecords = records;
  }
}
