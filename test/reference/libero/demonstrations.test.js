// Compares imported demonstrations with those regenerated on the original LIBERO.
import { join } from 'node:path';
import { importDemonstrations, openDataset } from 'mjgym';
import t from 'tap';
import { useLiberoAssets } from '../../support/benchmarks/libero-assets.js';
import {
  readSoupDemonstrations,
  regenerateOnOriginal,
  writeDemonstrations,
} from '../../support/fixtures/demonstrations.js';

useLiberoAssets();

t.test('replayed actions give the same robot states until the grasp, and the same outcomes', async (t) => {
  const directory = t.testdir();
  const soup = readSoupDemonstrations(3);
  // The dataset stores float32 actions, and the importer simulates those.
  for (const demonstration of Object.values(soup.demonstrations))
    demonstration.actions = demonstration.actions.map((action) => action.map(Math.fround));
  const paths = [writeDemonstrations(join(directory, 'soup.hdf5'), soup)];
  const root = join(directory, 'dataset');
  await importDemonstrations({ paths, root, env: { obsType: 'state' }, mode: 'actions', rewards: true });
  const dataset = await openDataset(root);
  for (const [index, { states, success }] of regenerateOnOriginal(soup, directory).episodes.entries()) {
    const tensors = await dataset.read(index);
    // From the grasp on, contacts amplify rounding differences, so only the outcome is compared.
    const graspFrame = Object.values(soup.demonstrations)[index].actions.findIndex((action) => action[6] > 0);
    t.ok(graspFrame > 30);
    const errors = states
      .slice(0, graspFrame)
      .flat()
      .map((value, i) => Math.abs(value - tensors['observation.state'].data[i]));
    t.ok(Math.max(...errors) < 1e-6, `demonstration ${index}: ${Math.max(...errors)}`);
    t.equal(tensors['next.success'].data.at(-1), Number(success));
  }
});
