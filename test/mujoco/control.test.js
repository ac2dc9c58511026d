import fc from 'fast-check';
import { Data, ENGINES, Model, OperationalSpaceController, runWork, runWorkAsync, Work } from 'mjgym';
import t from 'tap';
import { axisAngleToQuat, quatToMatrix } from '#lib/math/index.js';

const LINKS = [
  ['0 0 1', 0.15],
  ['0 1 0', 0.35],
  ['0 1 0', 0.2],
  ['0 0 1', 0.15],
  ['0 1 0', 0.08],
  ['0 0 1', 0.05],
];
const BENT_ANGLES = [0.2, 0.5, 1.3, 0.1, 0.9, 0];

/**
 * An elbow arm with geared motors in reverse order. A free ball precedes it, so its joint addresses are not
 * 0.
 */
function createArmXml(links, { integrator = 'Euler', motor = 'gear="3"' } = {}) {
  const bodies = links.map(
    ([axis, length], index) => `<body pos="0 0 ${links[index - 1]?.[1] ?? 0}">
      <joint name="j${index}" axis="${axis}" armature="0.2"/><geom size="0.03" type="capsule" fromto="0 0 0 0 0 ${length}"/>`,
  );
  return `<mujoco><option integrator="${integrator}"><flag contact="disable"/></option><worldbody>
    <body><freejoint name="ball"/><geom size="0.1"/></body>
    ${bodies.join('')}<site name="tool" pos="0 0 ${links.at(-1)[1]}"/>
    <body><joint name="jaw" type="slide" damping="20"/><geom size="0.01" mass="1e-6"/></body>${'</body>'.repeat(links.length)}
    </worldbody><actuator><position name="jaw" joint="jaw" kp="100" ctrlrange="0.01 0.05"/>
    ${links
      .map((_, index) => `<motor name="m${index}" joint="j${index}" ${motor}/>`)
      .reverse()
      .join('')}</actuator></mujoco>`.replace('damping="20"', 'damping="20" armature="1"');
}

function makeArm({ links = LINKS, angles = BENT_ANGLES, engine = '3.3.1', xml, ...options } = {}) {
  const data = new Data(Model.fromString(createArmXml(links, xml), { engine }));
  data.qpos.set(angles, 7);
  data.forward();
  const joints = links.map((_, index) => `j${index}`);
  return {
    data,
    tool: data.site('tool'),
    arm: new OperationalSpaceController(data, { site: 'tool', joints, ...options }),
  };
}

const maxAbsDifference = (a, b) => Math.max(...Array.from(a, (value, index) => Math.abs(value - b[index])));
const addVectors = (a, b) => Array.from(a, (value, index) => value + b[index]);
const multiplyMatrices = (a, b) =>
  Array.from(a, (_, index) =>
    [0, 1, 2].reduce((sum, k) => sum + a[index - (index % 3) + k] * b[3 * k + (index % 3)], 0),
  );
const axisAngleToMatrix = (vectorArbitrary) => quatToMatrix(axisAngleToQuat(vectorArbitrary));

for (const engine of ENGINES) {
  t.test(`holds, then reaches a pose, on ${engine}`, async (t) => {
    const { arm, tool } = makeArm({ engine });
    const start = [...tool.xpos];
    arm.step(200);
    t.ok(maxAbsDifference(tool.xpos, start) < 1e-5, 'gravity does not move it');
    arm.moveTo([0.35, -0.1, 0.25], [0.3, 2.6, 0]);
    arm.step(3000);
    t.ok(maxAbsDifference(tool.xpos, [0.35, -0.1, 0.25]) < 1e-4, `position ${tool.xpos}`);
    t.ok(maxAbsDifference(tool.xmat, axisAngleToMatrix([0.3, 2.6, 0])) < 1e-3);
  });
}

t.test('a relative move is in the world frame, from the pose at the next substep', async (t) => {
  const vectorArbitrary = (size) =>
    fc.array(
      fc.integer({ min: -100, max: 100 }).map((item) => (item / 100) * size),
      { minLength: 3, maxLength: 3 },
    );
  const property = fc.property(vectorArbitrary(0.05), vectorArbitrary(0.2), (translation, rotation) => {
    const { arm, tool, data } = makeArm();
    arm.moveBy(translation, rotation);
    data.qpos[7] += 0.3;
    data.forward();
    const [position, orientation] = [
      addVectors(tool.xpos, translation),
      multiplyMatrices(axisAngleToMatrix(rotation), tool.xmat),
    ];
    arm.step(2500);
    return maxAbsDifference(tool.xpos, position) < 1e-4 && maxAbsDifference(tool.xmat, orientation) < 1e-3;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 5, numRuns: 10 }));
});

t.test('a slide follows the critically damped curve of its stiffness', async (t) => {
  const xml = `<mujoco><option timestep="0.0001"/><worldbody><body><joint name="z" type="slide"/><geom size="0.1" mass="7"/>
    <site name="s"/></body></worldbody><actuator><motor joint="z" gear="-2"/></actuator></mujoco>`;
  const data = new Data(Model.fromString(xml, { engine: '3.3.1' }));
  const liftController = new OperationalSpaceController(data, { site: 's', joints: ['z'], stiffness: 100 });
  liftController.moveBy([0.5, 0, 0.1], [0.2, 0, 0]); // only the z offset is reachable
  for (const seconds of [0.1, 0.2, 0.3]) {
    liftController.step(1000);
    t.ok(Math.abs(data.qpos[0] - 0.1 * (1 - (1 + 10 * seconds) * Math.exp(-10 * seconds))) < 1e-4);
  }
});

t.test('a redundant arm moves toward its posture and does not move the site', async (t) => {
  const links = [...LINKS.slice(0, 2), ['0 0 1', 0.01], ...LINKS.slice(2)];
  const angles = [0.2, 0.7, 0, 1.3, 0.1, 0.9, 0];
  const { arm, tool, data } = makeArm({ links, angles, posture: angles.with(2, 0.5).with(0, -0.2) });
  const start = [...tool.xpos];
  arm.step(2500);
  t.ok(data.joint('j2').qpos[0] > 0.15, `elbow at ${data.joint('j2').qpos}`);
  t.ok(maxAbsDifference(tool.xpos, start) < 1e-4);
});

t.test('a straight arm, which is singular, does not move', async (t) => {
  const { arm, data } = makeArm({ angles: [0, 0, 0, 0, 0, 0] });
  arm.moveBy([0, 0, 0.05]);
  arm.step(100);
  t.ok(maxAbsDifference(data.qpos.subarray(7, 13), [0, 0, 0, 0, 0, 0]) < 1e-9);
});

t.test('torque limits, release and the gripper', async (t) => {
  const torqueLimited = makeArm({ xml: { motor: 'ctrlrange="-2 2"' } });
  torqueLimited.arm.moveBy([1, 1, 1]);
  torqueLimited.arm.step();
  t.equal(Math.max(...torqueLimited.data.ctrl.map(Math.abs)), 2);

  const { arm, data } = makeArm({ gripper: { actuators: ['jaw'], speed: 0.1 } });
  arm.release();
  data.qvel[6] = 0.5;
  arm.grip(0.2);
  arm.step(5);
  t.ok(Math.abs(data.qvel[6] - 0.5) < 1e-4, 'a released arm keeps its velocity');
  t.ok(Math.abs(data.ctrl[0] - 0.02) < 1e-12, 'halfway from the centre to closed');
  arm.grip(0);
  arm.step(5);
  t.ok(Math.abs(data.ctrl[0] - 0.02) < 1e-12, 'held');
  arm.grip(-1);
  arm.step(50);
  t.ok(Math.abs(data.ctrl[0] - 0.05) < 1e-12, 'open');
});

t.test("a substep is the model's own mj_step under the controls that were set", async (t) => {
  for (const integrator of ['Euler', 'RK4', 'implicitfast']) {
    const [driven, copy] = [0, 1].map(() => makeArm({ xml: { integrator } }));
    driven.arm.moveBy([0.1, 0, 0]);
    for (let substep = 0; substep < 20; substep++) {
      driven.arm.step();
      copy.data.ctrl.set(driven.data.ctrl);
      copy.data.step();
    }
    t.same(driven.data.qpos, copy.data.qpos, integrator);
  }
});

t.test('batches and saved states give the same motion', async (t) => {
  const [reference, ...others] = [0, 1, 2].map(() => makeArm());
  reference.arm.moveBy([0.05, 0, 0], [0, 0.1, 0]);
  reference.arm.step(10);
  for (const { arm, data } of others) {
    data.setState(reference.data.getState());
    arm.state.set(reference.arm.state);
  }
  reference.arm.step(40);
  const recordWork = () => others.map(({ arm, data }) => arm.record(new Work(data), 20));
  runWork(recordWork(), 2);
  const running = runWorkAsync(recordWork(), 2);
  t.throws(() => others[0].arm.moveBy([0, 0, 1]), { code: 'BUSY' });
  await running;
  for (const { data } of others) t.same(data.qpos, reference.data.qpos);
});

t.test('invalid options and arguments are named in the error', async (t) => {
  for (const [options, message] of [
    [{ site: 'tol' }, /Did you mean 'tool'/],
    [{ joints: [] }, /joints must not be empty/],
    [{ joints: ['j0', 'j0'] }, /all different/],
    [{ joints: ['ball'] }, /'ball' is not a hinge or a slide/],
    [{ joints: ['jaw'] }, /0 motors for the joint 'jaw'.*servo/],
    [{ actuators: ['m0'] }, /0 motors for the joint 'j1'/],
    [{ stiffness: -1 }, /stiffness must be zero or more/],
    [{ stiffness: [1, 2] }, /stiffness/],
    [{ posture: [0] }, /posture/],
    [{ stifness: 1 }, /Did you mean 'stiffness'/],
    [{ gripper: { actuators: ['m0'] } }, /ctrlrange/],
    [{ gripper: { actuators: ['jaw'], closing: [0] } }, /1 or -1/],
  ]) {
    t.throws(() => makeArm(options), message);
  }
  const { arm, data } = makeArm();
  const before = arm.state.slice();
  t.throws(() => arm.moveBy([0, Number.NaN, 0]), /translation/);
  t.throws(() => arm.moveTo([0, 0, 0], [1, 0, 0, 0]), /orientation/);
  t.throws(() => arm.record(new Work(makeArm().data)), /this controller's Data/);
  t.same(arm.state, before);
  data.qvel[7] = 1e20;
  t.throws(() => arm.step(5), { code: 'DIVERGED' });
  data.dispose();
  t.throws(() => arm.step(), { code: 'DISPOSED' });
});
