/** The codes of LeRobot's env-server protocol. */
export const PROTOCOL_ERROR_CODES = [
  'unsupported',
  'malformed',
  'busy',
  'stale',
  'incompatible',
  'execution',
  'timeout',
  'protocol',
] as const;

export type ProtocolErrorCode = (typeof PROTOCOL_ERROR_CODES)[number];

/** Every `code` of an `MjgymError`. */
export type MjgymErrorCode =
  | ProtocolErrorCode
  | 'ADDON_UNAVAILABLE'
  | 'ALREADY_REGISTERED'
  | 'BAD_ANSWER'
  | 'BAD_CHECKPOINT'
  | 'BAD_JOURNAL'
  | 'BAD_MODEL'
  | 'BAD_QUESTIONS'
  | 'BAD_RESULTS'
  | 'BAD_SHARDS'
  | 'BAD_TRACE'
  | 'BAD_VERDICT'
  | 'BATCH_FAILED'
  | 'BENCHMARK_FAILED'
  | 'BRIDGE_FAILED'
  | 'BUSY'
  | 'CHECK_FAILED'
  | 'CLOSED'
  | 'CONTEXT_OVERFLOW'
  | 'DISPOSED'
  | 'DIVERGED'
  | 'DOWNLOAD_FAILED'
  | 'EGL_UNAVAILABLE'
  | 'ENDPOINT_FAILED'
  | 'ENGINE_ERROR'
  | 'EPISODE_FAILED'
  | 'EXISTS'
  | 'EXPORT_FAILED'
  | 'FILE_NOT_FOUND'
  | 'INCOMPATIBLE'
  | 'INCOMPATIBLE_CHECKPOINT'
  | 'INFERENCE_FAILED'
  | 'INVALID_ARGUMENT'
  | 'INVALID_BDDL'
  | 'INVALID_DATASET'
  | 'INVALID_START_STATES'
  | 'INVALID_YAML'
  | 'LIMIT'
  | 'MISMATCH'
  | 'MISSING_ASSET'
  | 'MISSING_PACKAGE'
  | 'MODULE_FAILED'
  | 'NATIVE_ERROR'
  | 'NEEDS_RESET'
  | 'NOT_ADMITTED'
  | 'NOT_EXPORTED'
  | 'NOT_FOUND'
  | 'NO_CAMERA'
  | 'NO_EXPERT'
  | 'NO_KEY'
  | 'NO_PAIRS'
  | 'NO_PYTHON'
  | 'NO_RESULTS'
  | 'NO_SANDBOX'
  | 'NO_SERVER'
  | 'NO_SOURCE'
  | 'NO_SUCCESS'
  | 'NO_WASM'
  | 'NO_ZENOH'
  | 'OUT_OF_ORDER'
  | 'PEER_FAILED'
  | 'POLICY_LOST'
  | 'QUEUE_UNREACHABLE'
  | 'READ_ONLY'
  | 'REFUSED'
  | 'RESULTS_EXIST'
  | 'SANDBOX_FAILED'
  | 'SERVER_LOST'
  | 'SESSION_FAILED'
  | 'SETTINGS_DIFFER'
  | 'SNAPSHOT_MISMATCH'
  | 'STALE_EXPORT'
  | 'UNKNOWN_NAME'
  | 'UNSUPPORTED'
  | 'VIDEO_FAILED'
  | 'WRITE_FAILED'
  | 'WRONG_SOURCE'
  | 'ZENOH';
