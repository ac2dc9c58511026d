import t from 'tap';
import { ARM } from '../support/fixtures/models.js';
import { testTermination } from '../support/process/termination.js';

const MODEL = `const { Batch, Data, Model, Renderer, Work } = mjgym;
  const model = Model.fromString(${JSON.stringify(ARM)});
  const data = new Data(model);`;
const BATCH = `${MODEL} const batch = new Batch(model, { size: 8, threads: 2 });`;

/** One per code path in which the addon waits for threads or calls JavaScript. */
const ACTIVITIES = {
  // The work fails at its first instruction, so nearly all the time is spent submitting it.
  'submitting work': {
    setUp: `${MODEL} const view = new Renderer(model, { width: 1, height: 1, backend: 'cpu' }).view();
      const [work, frame] = [new Work(data), view.allocate()];`,
    work: 'for (let i = 0; i < 1000; i++) view.record(work, frame); try { work.run() } catch {}',
    rounds: 20,
  },
  stepping: { setUp: BATCH, work: 'batch.step()' },
  'stepping in the background': { setUp: BATCH, work: 'await batch.stepAsync()' },
  allocating: { setUp: MODEL, work: 'new Data(model).dispose()' },
  failing: { setUp: MODEL, work: `try { Model.fromString('<') } catch {}` },
  warning: {
    setUp: `${MODEL} process.removeAllListeners('warning');`,
    work: 'data.reset(); data.qvel[0] = Number.NaN; try { data.step() } catch {}',
  },
};

t.test('a worker can be terminated at any moment', async (t) => {
  for (const [name, activity] of Object.entries(ACTIVITIES)) testTermination(t, name, activity);
});
