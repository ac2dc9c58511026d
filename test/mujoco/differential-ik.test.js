import fc from 'fast-check';
import { Data, DifferentialIk, ENGINES, Model, matrixToQuat, quatToAxisAngle, Rng } from 'mjgym';
import t from 'tap';

const AXES = ['0 0 1', '0 1 0', '0 1 0', '0 0 1', '0 1 0', '0 0 1'];
const BENT_POSITIONS = [0.05, 0.2, 0.5, 1.3, 0.1, 0.9, 0];
const FIRST_ADDRESS = 7;

/** A six-joint arm on a rail, with geared servos in reverse order. A free body precedes it. */
function createData({ engine, actuator = 'position kp="500" kv="30" gear="2"' } = {}) {
  const links = AXES.map(
    (axis, index) =>
      `<body name="link${index}" pos="0 0 .2"><joint name="j${index + 1}" axis="${axis}" range="-2 2"/><geom size=".05"/>`,
  );
  const actuators = [6, 5, 4, 3, 2, 1, 0].map((index) => `<${actuator} joint="j${index}"/>`);
  const xml = `<mujoco><compiler angle="radian"/><option integrator="implicitfast" gravity="0 0 0"><flag contact="disable"/></option>
    <worldbody><body name="ball"><freejoint name="free"/><geom size=".1"/></body>
    <body><joint name="j0" type="slide" axis="1 0 0" range="-.1 .1"/><geom size=".05"/>
    ${links.join('')}<site name="tool" pos=".02 0 .1"/>${'</body>'.repeat(7)}</worldbody><actuator>${actuators.join('')}</actuator></mujoco>`;
  const data = new Data(Model.fromString(xml, { engine }));
  data.qpos.set(BENT_POSITIONS, FIRST_ADDRESS);
  return data;
}

function computePose(model, positions) {
  const data = new Data(model);
  data.qpos.set(positions, FIRST_ADDRESS);
  data.call('kinematics');
  return [data.site('tool').xpos, data.site('tool').xmat, data.body('link2').xpos].map((view) => [...view]);
}

const maxAbsDifference = (a, b) => Math.max(...Array.from(a, (value, index) => Math.abs(value - b[index])));
const frames = [{ site: 'tool' }];

for (const engine of ENGINES) {
  t.test(`solves for a reachable pose in any representation, on MuJoCo ${engine}`, async (t) => {
    const data = createData({ engine });
    const ik = new DifferentialIk(data, { frames });
    const representations = [
      (matrix) => matrix,
      matrixToQuat,
      (matrix) => quatToAxisAngle(matrixToQuat(matrix)),
    ];
    const property = fc.property(fc.nat(), fc.constantFrom(...representations), (seed, convert) => {
      const rng = new Rng(seed);
      const [position, matrix] = computePose(
        data.model,
        BENT_POSITIONS.map((value, index) => value + (index && rng.uniform(-0.5, 0.5))),
      );
      ik.setTarget(position, convert(matrix));
      const { qpos, converged } = ik.solve({ tolerance: 1e-7 });
      const actual = computePose(data.model, qpos.subarray(FIRST_ADDRESS));
      return converged && maxAbsDifference([...actual[0], ...actual[1]], [...position, ...matrix]) < 1e-6;
    });
    t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 30 }));
    t.same([...data.qpos.subarray(FIRST_ADDRESS)], BENT_POSITIONS, 'the Data is not changed');
  });
}

t.test('a target out of reach is reported, with the joints within their ranges', async (t) => {
  const ik = new DifferentialIk(createData(), { frames });
  ik.setTarget([3, 0, -3]);
  const { qpos, converged, error } = ik.solve({ maxIterations: 2000 });
  t.ok(!converged && error > 1);
  t.ok(
    Math.abs(qpos[FIRST_ADDRESS] - 0.1) < 1e-9 &&
      qpos.subarray(FIRST_ADDRESS).every((value) => Math.abs(value) <= 2 + 1e-12),
  );
});

t.test('several frames, and a subset of the joints', async (t) => {
  const data = createData();
  const [tool, , elbow] = computePose(data.model, [0.05, 0.6, 0.2, 1, 0.5, 0.7, 0]);
  const ik = new DifferentialIk(data, {
    frames: [{ site: 'tool' }, { body: 'link2' }],
    joints: ['j5', 'j4', 'j3', 'j2', 'j1'],
  });
  ik.setTarget(tool);
  ik.setTarget(elbow, undefined, 1);
  const { qpos } = ik.solve();
  const actual = computePose(data.model, qpos.subarray(FIRST_ADDRESS));
  t.ok(maxAbsDifference([...actual[0], ...actual[2]], [...tool, ...elbow]) < 1e-4);
  t.equal(qpos[FIRST_ADDRESS], 0.05);
});

t.test('a posture moves the joints that the target leaves free', async (t) => {
  const data = createData();
  const ik = new DifferentialIk(data, {
    frames: [{ body: 'link5' }],
    posture: BENT_POSITIONS.with(6, 1.5),
    postureWeight: 0.01,
  });
  data.forward();
  ik.setTarget(data.body('link5').xpos);
  t.ok(maxAbsDifference(ik.computeVelocity(0.5), [0, 0, 0, 0, 0, 0, 3]) < 0.05);
});

t.test('servos reach a pose within their velocity limits', async (t) => {
  const data = createData();
  const ik = new DifferentialIk(data, { frames, maxVelocity: [0, 1, 1, 1, 1, 1, 1] });
  ik.reset();
  t.same([...data.ctrl], BENT_POSITIONS.map((value) => 2 * value).reverse());
  const [position, matrix] = computePose(data.model, [0.05, 0.8, 0.2, 1, 0.5, 0.7, 0.3]);
  ik.setTarget(position, matrix);
  let maxControlChange = 0;
  for (let step = 0; step < 150; step++) {
    const previous = data.ctrl.slice();
    ik.updateControls(0.02);
    maxControlChange = Math.max(maxControlChange, maxAbsDifference(data.ctrl, previous));
    data.step(10);
  }
  t.ok(Math.abs(maxControlChange - 2 * 0.02) < 1e-9);
  t.ok(Math.abs(data.ctrl[6] - 0.1) < 1e-9, 'a joint whose limit is 0 stays');
  t.ok(
    maxAbsDifference([...data.site('tool').xpos, ...data.site('tool').xmat], [...position, ...matrix]) < 1e-4,
  );
});

t.test('a joint outside its range returns at its velocity limit', async (t) => {
  const data = createData();
  data.joint('j3').qpos[0] = 2.5;
  t.ok(Math.abs(new DifferentialIk(data, { frames, maxVelocity: 1 }).computeVelocity(0.1)[3] + 1) < 1e-9);
});

t.test('invalid options and arguments are named in the error', async (t) => {
  const data = createData({ actuator: 'motor' });
  for (const [options, message] of [
    [{ frames: [{ site: 'tol' }] }, /Did you mean 'tool'/],
    [{ frames: [{}] }, /either site or body/],
    [{ frames: [{ body: 'ball' }] }, /frames must be moved by a hinge or a slide/],
    [{ frames: [{ site: 'tool', positionWeight: [1, 1] }] }, /positionWeight must be a list of 3/],
    [{ joints: ['free'] }, /`joints` must be a hinge or slide.*'free'/],
    [{ maxVelocity: -1 }, /maxVelocity/],
    [{ postureWieght: 1 }, /Did you mean 'postureWeight'/],
  ]) {
    t.throws(() => new DifferentialIk(data, { frames, ...options }), message);
  }
  const ik = new DifferentialIk(data, { frames });
  t.throws(() => ik.setTarget([0, Number.NaN, 0]), /position must be finite/);
  t.throws(() => ik.setTarget([0, 0, 0], [0, 0, 0, 0]), /orientation must be a rotation/);
  t.throws(() => ik.setTarget([0, 0, 0], undefined, 1), /frameIndex/);
  t.throws(() => ik.computeVelocity(0), /seconds/);
  t.throws(() => ik.updateControls(0.02), /0 position servos for the joint 'j0'/);
  data.joint('j1').qpos[0] = Number.NaN;
  t.throws(() => ik.solve(), /must be finite/);
  data.dispose();
  t.throws(() => ik.solve(), { code: 'DISPOSED' });
});
