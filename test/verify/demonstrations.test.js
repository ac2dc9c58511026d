import { join } from 'node:path';
import { importDemonstrations, openDataset } from 'mjgym';
import t from 'tap';
import { useLiberoAssets } from '../support/benchmarks/libero-assets.js';
import {
  readSoupDemonstrations,
  regenerateOnOriginal,
  SOUP_PATH,
} from '../support/fixtures/demonstrations.js';

useLiberoAssets();

t.test('the same of 50 demonstrations succeed as on the original LIBERO', async (t) => {
  const directory = t.testdir();
  const root = join(directory, 'dataset');
  await importDemonstrations({
    paths: [SOUP_PATH],
    root,
    env: { obsType: 'state' },
    mode: 'actions',
    successesOnly: true,
  });
  const { episodes } = regenerateOnOriginal(readSoupDemonstrations(), directory);
  t.same(
    (await openDataset(root)).episodes.map(({ origin }) => origin.episode),
    episodes.flatMap(({ success }, index) => (success ? [index] : [])),
  );
});
