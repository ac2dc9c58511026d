// The Connect RPC service that runs commands in Prime's VMs: the part of command_session.proto that mjgym uses.
import {
  create,
  createFileRegistry,
  type DescMethodServerStreaming,
  type DescService,
} from '@bufbuild/protobuf';
import {
  FileDescriptorProtoSchema,
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
} from '@bufbuild/protobuf/wkt';

const PACKAGE = 'command_session';

/** A message type is given by its name. */
type Field = [fieldNumber: number, type: Type | string, modifier?: 'repeated'];

const MESSAGES: Record<string, Record<string, Field>> = {
  CommandSpec: { cmd: [1, Type.STRING], args: [2, Type.STRING, 'repeated'], cwd: [4, Type.STRING] },
  StartRequest: {
    command: [1, 'CommandSpec'],
    stdin: [4, Type.BOOL],
    session_uuid: [5, Type.STRING],
    after_sequence: [6, Type.UINT64],
  },
  CommandSessionSelector: { session_uuid: [3, Type.STRING] },
  ConnectRequest: { session: [1, 'CommandSessionSelector'], after_sequence: [2, Type.UINT64] },
  StartEvent: { pid: [1, Type.UINT32], output_replay: [2, Type.BOOL] },
  DataEvent: { stdout: [1, Type.BYTES], stderr: [2, Type.BYTES], sequence: [4, Type.UINT64] },
  EndEvent: {
    exit_code: [1, Type.SINT32],
    output_sequence: [5, Type.UINT64],
    kill_cause: [6, Type.INT32],
    output_truncated: [7, Type.BOOL],
  },
  CommandSessionEvent: { start: [1, 'StartEvent'], data: [2, 'DataEvent'], end: [3, 'EndEvent'] },
  StartResponse: { event: [1, 'CommandSessionEvent'] },
  ConnectResponse: { event: [1, 'CommandSessionEvent'] },
};

export const KILL_CAUSE = { timeout: 1, outOfMemory: 2 };

/** At most one member is set; a keepalive has none. */
export interface CommandSessionEvent {
  start?: { pid: number; outputReplay: boolean };
  data?: { stdout: Uint8Array; stderr: Uint8Array; sequence: bigint };
  end?: { exitCode: number; outputSequence: bigint; killCause: number; outputTruncated: boolean };
}

// proto2 gives every field explicit presence, and has the same wire format for these types.
const file = create(FileDescriptorProtoSchema, {
  name: `${PACKAGE}.proto`,
  package: PACKAGE,
  messageType: Object.entries(MESSAGES).map(([name, fields]) => ({
    name,
    field: Object.entries(fields).map(([fieldName, [number, type, modifier]]) => ({
      name: fieldName,
      number,
      label: modifier === 'repeated' ? Label.REPEATED : Label.OPTIONAL,
      ...(typeof type === 'string' ? { type: Type.MESSAGE, typeName: `.${PACKAGE}.${type}` } : { type }),
    })),
  })),
  service: [
    {
      name: 'CommandSession',
      method: ['Start', 'Connect'].map((name) => ({
        name,
        inputType: `.${PACKAGE}.${name}Request`,
        outputType: `.${PACKAGE}.${name}Response`,
        serverStreaming: true,
      })),
    },
  ],
});

export const COMMAND_SESSION = createFileRegistry(file, () => undefined).getService(
  `${PACKAGE}.CommandSession`,
) as DescService & { method: Record<'start' | 'connect', DescMethodServerStreaming> };
