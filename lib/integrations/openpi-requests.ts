// The request format of openpi's example client for each benchmark, which its released checkpoints expect.

/** A request's keys, each mapped to an observation key, to `task` for the instruction, or to nested keys. */
export interface RequestKeys {
  readonly [key: string]: string | RequestKeys;
}

export interface OpenpiRequest {
  readonly request?: RequestKeys;
  /** The side of the square that images are resized and padded to. */
  readonly imageSize?: number | null;
  readonly channelsFirst?: boolean;
  /** The number of actions executed from each chunk. */
  readonly nActionSteps?: number;
}

const ALOHA: OpenpiRequest = {
  // No prompt: the server supplies the one that its checkpoint was trained with.
  request: { state: 'observation.state', images: { cam_high: 'observation.images.top' } },
  imageSize: 224,
  channelsFirst: true,
  nActionSteps: 10,
};

/** By a descriptor's `semantics`, so that served envs are recognised too. */
export const OPENPI_REQUESTS: ReadonlyMap<string, OpenpiRequest> = new Map([
  ['aloha-position-v1', ALOHA],
  [
    'libero-delta-v1',
    {
      // openpi rotates the raw frames by 180 degrees, and so does the env.
      request: {
        'observation/image': 'observation.images.image',
        'observation/wrist_image': 'observation.images.image2',
        'observation/state': 'observation.state',
        prompt: 'task',
      },
      imageSize: 224,
      nActionSteps: 5,
    },
  ],
]);
