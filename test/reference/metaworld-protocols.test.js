// Tests a sample of the `metaworld` package's benchmarks. `npm run verify` runs all of them.
import t from 'tap';
import { SEED } from '../support/benchmarks/metaworld.js';
import { checkProtocols } from '../support/benchmarks/metaworld-protocols.js';

t.test(`goals, ids and episodes equal the package's (MJGYM_SEED=${SEED})`, async (t) => {
  const suites = [
    'mt1-sweep-into-v3',
    'ml1-train-push-v3',
    'ml1-test-push-v3',
    'mt10',
    'ml10-train',
    'ml10-test',
  ];
  checkProtocols(t, suites, SEED, 500);
});
