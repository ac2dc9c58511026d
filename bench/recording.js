// 50 episodes of Meta-World's expert with video, versus LeRobot's env and writer, both with LeRobot's codec
// settings. LeRobot runs the first few, scaled by frame count; `node bench/recording.js 50` runs all of them.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeVec, openDataset } from 'mjgym';
import { encoderSchema, getEncoderArguments } from '#lib/media/codec.js';
import { startFfmpeg } from '#lib/media/ffmpeg.js';
import { MJGYM } from '../test/support/process/cli.js';
import { formatRatio, printTable } from './support/table.js';
import { runPythonPeer } from './support/timing.js';

const [TASK, SEED, EPISODES, TARGET] = ['push-v3', 0, 50, 10];
const peerEpisodes = Number(process.argv[2] ?? 3);
const directory = mkdtempSync(join(tmpdir(), 'mjgym-bench-'));

async function measureSeconds(operation) {
  const start = performance.now();
  await operation();
  return (performance.now() - start) / 1000;
}

/** Returns the wall time of the command, including startup. */
function timeRecording(name, ...flags) {
  const env = [
    '--robot.env.type=metaworld',
    `--robot.env.task=${TASK}`,
    '--policy.type=expert',
    `--seed=${SEED}`,
  ];
  const dataset = [`--dataset.root=${join(directory, name)}`, `--dataset.num_episodes=${EPISODES}`];
  return measureSeconds(() =>
    execFileSync(process.execPath, [MJGYM, 'record', ...env, ...dataset, ...flags], { stdio: 'pipe' }),
  );
}

/** Seconds per frame of ffmpeg alone, looping over one episode's frames with one process per core. */
async function measureEncoderSecondsPerFrame() {
  const [path, loops, cores] = [join(directory, 'frames.rgb'), 4, availableParallelism()];
  const [envs, file] = [await makeVec({ type: 'metaworld', task: TASK }), await open(path, 'w')];
  let step = await envs.reset({ seed: SEED });
  for (; !step.terminated[0] && !step.truncated[0]; step = await envs.step(envs.expertActions()))
    await file.write(step.obs['observation.image'].data);
  await Promise.all([envs.close(), file.close()]);
  const input = `-stream_loop ${loops - 1} -f rawvideo -pix_fmt rgb24 -s 480x480 -r 80 -i`.split(' ');
  const encodeFrames = async () => {
    const failure = await startFfmpeg([
      ...input,
      path,
      ...getEncoderArguments(encoderSchema.parse({})),
      '-f',
      'null',
      '-',
    ]).failure;
    if (failure) throw failure;
  };
  return (
    (await measureSeconds(() => Promise.all(Array.from({ length: cores }, encodeFrames)))) /
    (cores * loops * step.elapsedSteps[0])
  );
}

try {
  const recordingSeconds = await timeRecording('av1');
  const { info, episodes } = await openDataset(join(directory, 'av1'));
  const encoderSeconds = info.total_frames * (await measureEncoderSecondsPerFrame());
  const otherCases = [
    [
      'mjgym, H.264 at preset ultrafast (other settings)',
      await timeRecording('h264', '--dataset.rgb_encoder={vcodec: h264, preset: ultrafast}'),
    ],
    ['mjgym, states only (no camera)', await timeRecording('states', '--robot.env.obs_type=state')],
  ];
  const jobs = [false, true].map((streaming) => ({
    task: TASK,
    seed: SEED,
    episodes: peerEpisodes,
    streaming,
  }));
  const peers = runPythonPeer('lerobot-0.7', 'bench/recording_peers.py', jobs);
  const expectedFrameCount = episodes.slice(0, peerEpisodes).reduce((sum, { length }) => sum + length, 0);
  if (peers.some(({ frames }) => frames !== expectedFrameCount))
    throw new Error('LeRobot played other episodes.');

  const createRow = (name, time, ...rest) => [name, time, info.total_frames / time, ...rest];
  const createPeerRow = (name, peer) => {
    const time = (peer.seconds * info.total_frames) / peer.frames;
    const envFraction = `${Math.round((100 * peer.env_seconds) / peer.seconds)}% in its env`;
    return createRow(
      `${name} (${envFraction})`,
      time,
      formatRatio(time, recordingSeconds, TARGET),
      `${TARGET}x`,
    );
  };
  printTable(
    `${EPISODES} episodes of ${TASK}, ${info.total_frames} frames at 480 x 480; LeRobot scaled from the first ${peerEpisodes}`,
    ['Case', 'Seconds', 'Frames/s', 'mjgym is sooner by', 'Target'],
    [
      createRow('mjgym record', recordingSeconds, undefined, undefined),
      createPeerRow('LeRobot, by default', peers[0]),
      createPeerRow('LeRobot, with streaming_encoding', peers[1]),
      createRow('The AV1 encoder alone', encoderSeconds, undefined, undefined),
      ...otherCases.map(([name, time]) => createRow(name, time, undefined, undefined)),
    ],
  );
} finally {
  rmSync(directory, { recursive: true });
}
