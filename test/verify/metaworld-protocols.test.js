import t from 'tap';
import { SEED } from '../support/benchmarks/metaworld.js';
import { checkProtocols } from '../support/benchmarks/metaworld-protocols.js';

t.test(`the large benchmarks equal the package's (MJGYM_SEED=${SEED})`, async (t) => {
  checkProtocols(t, ['mt25', 'mt50', 'ml25-train', 'ml25-test', 'ml45-train', 'ml45-test'], SEED, 500);
});
