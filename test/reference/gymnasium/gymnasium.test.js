import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { recordReferenceTraces, replayTrace, TASKS } from '../../support/benchmarks/gymnasium.js';
import { computePsnr } from '../../support/rendering/images.js';

const MIN_PSNR = 40;
const createRandomSeed = () => randomInt(2 ** 40);

const planar = {
  forward_reward_weight: 2,
  ctrl_cost_weight: 0.3,
  reset_noise_scale: 0.02,
  exclude_current_positions_from_observation: false,
};
const upright = { ...planar, healthy_reward: 3, healthy_z_range: [1, 1.3], healthy_angle_range: [-0.1, 0.3] };
const humanoid = {
  ctrl_cost_weight: 0.2,
  reset_noise_scale: 0.03,
  exclude_current_positions_from_observation: false,
};
// Together, these cases override every option.
const OPTIONS = [
  [
    'Ant-v5',
    {
      ...planar,
      contact_cost_weight: 0.01,
      healthy_reward: 2,
      main_body: 'aux_1',
      healthy_z_range: [0.4, 0.8],
      contact_force_range: [-2, 30],
    },
  ],
  [
    'Ant-v5',
    { main_body: 4, terminate_when_unhealthy: false, include_cfrc_ext_in_observation: false, frame_skip: 2 },
  ],
  ['HalfCheetah-v5', planar],
  ['Hopper-v5', { ...upright, healthy_state_range: [-5, 5] }],
  ['Hopper-v5', { terminate_when_unhealthy: false }],
  ['Walker2d-v5', { ...upright, xml_file: 'walker2d.xml' }],
  ['Swimmer-v5', planar],
  [
    'Humanoid-v5',
    {
      ...humanoid,
      forward_reward_weight: 3,
      contact_cost_weight: 1e-4,
      contact_cost_range: [0.5, 2],
      healthy_reward: 1,
      healthy_z_range: [1.2, 1.5],
      include_cinert_in_observation: false,
    },
  ],
  [
    'Humanoid-v5',
    {
      terminate_when_unhealthy: false,
      include_cvel_in_observation: false,
      include_cfrc_ext_in_observation: false,
    },
  ],
  [
    'HumanoidStandup-v5',
    {
      ...humanoid,
      uph_cost_weight: 3,
      impact_cost_weight: 1e-5,
      impact_cost_range: [0.1, 1],
      include_qfrc_actuator_in_observation: false,
    },
  ],
  ['InvertedDoublePendulum-v5', { healthy_reward: 4, reset_noise_scale: 0.01 }],
  ['InvertedPendulum-v5', { reset_noise_scale: 0.1, max_episode_steps: 4 }],
  ['Pusher-v5', { reward_near_weight: 2, reward_dist_weight: 3, reward_control_weight: 0.7 }],
  ['Reacher-v5', { reward_dist_weight: 3, reward_control_weight: 0.7 }],
];

function compareAll(t, jobs) {
  return recordReferenceTraces(jobs).map((trace, index) => replayTrace(t, jobs[index], trace));
}

t.test('whole episodes from fresh seeds, and the unseeded resets after them', async (t) => {
  compareAll(
    t,
    TASKS.map(({ name }) => ({ task: name, seed: createRandomSeed(), steps: 1100 })),
  );
});

t.test('constructor options, with float64 actions', async (t) => {
  compareAll(
    t,
    OPTIONS.map(([task, kwargs]) => ({
      task,
      kwargs,
      seed: createRandomSeed(),
      steps: 120,
      action_dtype: 'float64',
    })),
  );
});

// The seed is fixed: from some viewpoints Mesa renders dark artifacts on the floor, and mjgym does not.
t.test('frames', async (t) => {
  const directory = t.testdir();
  const cases = [
    ...TASKS.map(({ name }) => [
      name,
      { terminate_when_unhealthy: /Ant|Hopper|Walker|Humanoid-/.test(name) ? false : undefined },
    ]),
    ['Hopper-v5', { camera_name: 'track', width: 320, height: 240 }],
    ['Swimmer-v5', { camera_id: 0 }],
    [
      'Pusher-v5',
      { default_camera_config: { distance: 2.5, azimuth: 120, elevation: -30, lookat: [0.2, -0.2, 0] } },
    ],
  ];
  const jobs = cases.map(([task, kwargs], index) => {
    const keep_every = task.includes('Pendulum') ? 1 : 5;
    return {
      task,
      kwargs,
      seed: 1,
      steps: 9 * keep_every,
      keep_every,
      frames: join(directory, `${index}.rgb`),
    };
  });
  for (const [index, images] of compareAll(t, jobs).entries()) {
    const expected = readFileSync(jobs[index].frames);
    const size = expected.length / images.length;
    const minPsnr = Math.min(
      ...images.map(({ data }, frame) =>
        computePsnr(data, expected.subarray(frame * size, (frame + 1) * size)),
      ),
    );
    t.ok(
      minPsnr >= MIN_PSNR,
      `${jobs[index].task}: at least ${minPsnr.toFixed(1)} dB over ${images.length} frames`,
    );
  }
});
