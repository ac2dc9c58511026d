import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { createPolicyPool } from '#lib/policy/pool.js';

/** Returns each request's episode id, and records the ids of each call. */
function createReplica(delayMs, members) {
  const calls = [];
  const infer = async (requests) => {
    calls.push(requests.map(({ episodeId }) => episodeId));
    await setTimeout(delayMs);
    return requests.map(({ episodeId }) => episodeId);
  };
  return { calls, maxBatchSize: 4, infer, ...members };
}
const toRequests = (ids) => ids.map((episodeId) => ({ episodeId }));

t.test('a call is split evenly, and the results keep their order', async (t) => {
  const property = fc.asyncProperty(
    fc.array(fc.nat(2), { minLength: 2, maxLength: 5 }),
    fc.uniqueArray(fc.nat(), { minLength: 1, maxLength: 30 }),
    async (delays, ids) => {
      const replicas = delays.map((delayMs) => createReplica(delayMs));
      const pool = createPolicyPool(replicas);
      const results = await pool.infer(toRequests(ids));
      const rowCounts = replicas.map(({ calls }) => calls.flat().length);
      return (
        String(results) === String(ids) &&
        pool.maxBatchSize === 4 * replicas.length &&
        Math.max(...rowCounts) - Math.min(...rowCounts) <= 1 &&
        replicas.every(({ calls }) => calls.every(({ length }) => length <= 4))
      );
    },
  );
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 30 }));
});

t.test('calls of one row go round robin', async (t) => {
  const replicas = [0, 0, 0].map((delayMs) => createReplica(delayMs));
  const pool = createPolicyPool(replicas);
  for (const id of [0, 1, 2, 3]) await pool.infer(toRequests([id]));
  t.strictSame(
    replicas.map(({ calls }) => calls.flat()),
    [[0, 3], [1], [2]],
  );
});

t.test('an episode stays on a stateful replica, whose slot is reused when it ends', async (t) => {
  const endedIds = [[], []];
  const replicas = endedIds.map((ids) => createReplica(0, { maxEnvs: 1, endEpisode: (id) => ids.push(id) }));
  const pool = createPolicyPool(replicas);
  await pool.infer(toRequests([1, 2]));
  await pool.infer(toRequests([2, 1]));
  pool.endEpisode(2);
  await pool.infer(toRequests([3, 1]));
  t.strictSame(
    replicas.map(({ calls }) => calls.flat()),
    [
      [1, 1, 1],
      [2, 2, 3],
    ],
  );
  t.strictSame([endedIds, pool.maxEnvs], [[[], [2]], 2]);
});

t.test('batches of a policy without infer() go to the least loaded replica', async (t) => {
  const pool = createPolicyPool([0, 1].map((index) => ({ start: () => ({ act: () => index }) })));
  const actors = [await pool.start({ seeds: [1, 2] }), await pool.start({ seeds: [3] })];
  actors[0].close();
  actors.push(await pool.start({ seeds: [4] }));
  t.strictSame([pool.infer, actors.map((actor) => actor.act())], [undefined, [0, 1, 0]]);
});
