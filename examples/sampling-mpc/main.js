// Swings up and balances a cart-pole by predictive sampling: perturb the plan, simulate, keep the best.
import { Data, Model, Rng, rollout } from 'mjgym';

const model = Model.fromString(`<mujoco>
  <option timestep="0.02" integrator="implicitfast"><flag contact="disable"/></option>
  <worldbody>
    <body>
      <joint name="slide" type="slide" axis="1 0 0" damping="0.1"/><geom type="box" size="0.1 0.05 0.05" mass="1"/>
      <body>
        <joint name="hinge" axis="0 1 0" damping="0.002"/>
        <geom type="capsule" size="0.02" fromto="0 0 0 0 0 0.6" mass="0.1"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="slide" gear="15" ctrlrange="-1 1"/></actuator>
</mujoco>`);

const SAMPLE_COUNT = 64;
const HORIZON = 50; // timesteps
const KNOT_SPACING = 7; // timesteps between independent perturbations
const rng = new Rng(Number(process.argv[2] ?? 0));

/** `[SAMPLE_COUNT, HORIZON]` controls: the plan itself, then perturbations from small to large. */
function sampleControls(plan) {
  const controls = new Float64Array(SAMPLE_COUNT * HORIZON);
  for (let sample = 0; sample < SAMPLE_COUNT; sample++) {
    const scale = (sample / SAMPLE_COUNT) ** 3;
    const knots = Array.from({ length: HORIZON / KNOT_SPACING + 2 }, () => rng.uniform(-scale, scale));
    for (let step = 0; step < HORIZON; step++) {
      const [knot, fraction] = [Math.floor(step / KNOT_SPACING), (step % KNOT_SPACING) / KNOT_SPACING];
      const noise = (1 - fraction) * knots[knot] + fraction * knots[knot + 1];
      controls[sample * HORIZON + step] = Math.max(-1, Math.min(1, plan[step] + noise));
    }
  }
  return controls;
}

/** A state is [time, x, angle, x velocity, angular velocity], and the pole is upright at angle 0. */
function computeCost(states, stateSize) {
  let cost = 0;
  for (let offset = 0; offset < states.length; offset += stateSize) {
    const [, x, angle, velocity, angularVelocity] = states.subarray(offset, offset + stateSize);
    cost += 10 * (1 - Math.cos(angle)) + x ** 2 + 0.05 * velocity ** 2 + 0.02 * angularVelocity ** 2;
  }
  return cost;
}

const data = new Data(model);
data.joint('hinge').qpos[0] = Math.PI;
const plan = new Float64Array(HORIZON);
while (data.time < 8) {
  const control = sampleControls(plan);
  const { state } = rollout(model, { initialState: data.getState('fullphysics'), control, steps: HORIZON });
  const length = HORIZON * state.shape[2];
  const costs = Array.from({ length: SAMPLE_COUNT }, (_, sample) =>
    computeCost(state.data.subarray(sample * length, (sample + 1) * length), state.shape[2]),
  );
  const best = costs.indexOf(Math.min(...costs));
  data.ctrl[0] = control[best * HORIZON];
  data.step();
  plan.set(control.subarray(best * HORIZON + 1, (best + 1) * HORIZON));
}
const angle = Math.acos(Math.cos(data.joint('hinge').qpos[0]));
console.log(
  `The pole is ${angle.toFixed(3)} rad from upright, and the cart at ${data.qpos[0].toFixed(3)} m.`,
);
