// Doc pages whose examples need only the build. The others are in the system and reference tiers.
import { readFileSync } from 'node:fs';
import { make, registerModule } from 'mjgym';
import t from 'tap';
import { getPackagePath } from '#lib/common/paths.js';
import { ARM, testPage } from './support/process/docs.js';

const readPackageFile = (path) => readFileSync(getPackagePath(path), 'utf8');

testPage('docs/bindings.md');
testPage('docs/controllers.md');
testPage('docs/envs.md');
testPage('docs/rendering.md', (page) => page.write('arm.xml', ARM));
testPage('docs/benchmarks/aloha.md');

testPage('docs/adding-a-benchmark.md', (page, t) => {
  for (const [name, substring] of [
    ['rover.xml', '<mujoco'],
    ['rover.js', 'defineIntegration'],
  ]) {
    t.equal(
      page.take(substring),
      readPackageFile(`examples/own-benchmark/${name}`),
      'the example has the same file',
    );
    page.save(substring, name);
  }
});

t.test("the example's camera shows the goal where it is", async (t) => {
  await registerModule(getPackagePath('examples/own-benchmark/rover.js'));
  const env = make({ type: 'rover', taskId: 1 });
  t.teardown(() => env.close());
  const pixelsPerMeter = 64 / (2.8 * Math.tan(Math.PI / 8)); // 128 pixels over 45 degrees, from 2.8 m
  for (const seed of [1, 2, 3]) {
    const { data } = env.reset({ seed }).obs.pixels;
    const [x, y] = env.model.site('goal').pos;
    const index = 3 * (128 * Math.floor(64 - y * pixelsPerMeter) + Math.floor(64 + x * pixelsPerMeter));
    t.ok(data[index + 1] > data[index] + 40, `green, with seed ${seed}`);
  }
});
