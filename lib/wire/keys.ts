// Zenoh key expressions of LeRobot's env protocol, version 1.

/** A valid deployment name or id: one key segment without wildcards. */
export const KEY_SEGMENT_PATTERN = /^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$/;

const ROOT = 'lerobot/env/v1';

/** Every server also serves its descriptor on this key, for clients that specify no deployment. */
export const DEFAULT_DESCRIBE_KEY = `${ROOT}/describe`;

export const getDescribeKey = (deployment: string) => `${ROOT}/deployments/${deployment}/describe`;

export const getInstanceKey = (deployment: string, instanceId: string, root = ROOT) =>
  `${root}/deployments/${deployment}/instances/${instanceId}`;

export const getSessionKey = (instance: string, sessionId: string) => `${instance}/sessions/${sessionId}`;
