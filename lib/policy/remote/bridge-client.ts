// The client of python/mjgym_bridge, which serves a LeRobot checkpoint in batches over openpi's protocol.
import { z } from '#zod';
import { MjgymError } from '../../common/errors.js';
import { rowOf } from '../../common/tensor.js';
import { encodeDescriptor } from '../../serve/protocol/descriptor.js';
import { toPlainValue } from '../../wire/records.js';
import { createActor } from '../infer-actor.js';
import type { Actor, Policy, PolicyRequest, Rollout } from '../policy.js';
import { getObservationRow } from '../requests.js';
import { decodeChunk, encodeArray } from './arrays.js';
import type { RenameMap } from './rename.js';
import type { PolicySocket } from './socket.js';

export const BRIDGE_VERSION = 1;

/** `history` is null for a stateful policy, which must receive every step. */
const modelSchema = z.object({ history: z.int().positive().nullable(), warnings: z.array(z.string()) });

function encodeRow({ earlierObs, obs, task, seed, step }: Omit<PolicyRequest, 'episodeId' | 'descriptor'>) {
  const observations = [...earlierObs, obs].map((observation) =>
    Object.fromEntries(Object.entries(observation).map(([key, tensor]) => [key, encodeArray(tensor)])),
  );
  return { observations, prompt: task, seed, step };
}

/** Without `renameMap`, the checkpoint's saved map applies. */
export function createBridgePolicy(socket: PolicySocket, renameMap?: RenameMap): Policy {
  const admissions = new Map<string, Promise<void>>();
  let model: z.output<typeof modelSchema> | undefined;
  const runningRollouts = new Set<number>();
  let lastRolloutId = 0;

  function getModel(): z.output<typeof modelSchema> {
    if (model) return model;
    throw new MjgymError('NOT_ADMITTED', "Await the policy's admit(envs) before infer() or start().");
  }

  /** Each row holds the policy's whole state, so episodes of any task and step can share a batch. */
  async function infer(requests: readonly PolicyRequest[]) {
    getModel();
    const reply = await socket.request({ batch: requests.map(encodeRow) });
    const chunks = decodeChunk(reply, [requests.length], requests[0].descriptor.actionFeature.shape[0]);
    return requests.map((_, row) => rowOf(chunks, row));
  }

  /** LeRobot keeps a stateful policy's state per batch, so the batch steps together on its own copy. */
  function createStatefulActor({ seeds, envs }: Rollout): Actor {
    const rollout = ++lastRolloutId;
    runningRollouts.add(rollout);
    return {
      async act({ obs, task, elapsedSteps }) {
        const batch = seeds.map((seed, row) =>
          encodeRow({
            obs: getObservationRow(obs, row),
            earlierObs: [],
            task: task[row],
            seed,
            step: elapsedSteps[row],
          }),
        );
        const reply = await socket.request({ batch, rollout, running: [...runningRollouts] });
        const { data, shape } = decodeChunk(reply, [seeds.length], envs.actionSpace.size);
        return { data: Float32Array.from(data), shape };
      },
      close: () => void runningRollouts.delete(rollout),
    };
  }

  const policy: Policy = {
    actsInBackground: true,
    get history() {
      return model?.history ?? 1;
    },
    get infer() {
      return model?.history === null ? undefined : infer;
    },
    admit({ descriptor }) {
      const key = JSON.stringify([descriptor.simType, descriptor.features, descriptor.actionFeature]);
      const loadModel = async () => {
        // No timeout: the weights load now, and their base model may be downloaded.
        const message = { env: encodeDescriptor(descriptor), rename_map: renameMap };
        model = modelSchema.parse(toPlainValue(await socket.request(message, Infinity)));
      };
      if (!admissions.has(key)) admissions.set(key, loadModel());
      return admissions.get(key);
    },
    start: (rollout) => (getModel().history ? createActor(policy, rollout) : createStatefulActor(rollout)),
    findings: () =>
      model?.warnings.map((text) => `LeRobot warned as it loaded the checkpoint: ${text}`) ?? [],
    close: () => socket.close(),
  };
  return policy;
}
