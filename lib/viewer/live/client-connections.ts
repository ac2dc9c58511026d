// The WebSocket clients. They pull updates, so the server keeps no queue per client.
import sharp from 'sharp';
import { type WebSocket, WebSocketServer } from 'ws';
import { z } from '#zod';
import { INT_MAX } from '../../common/errors.js';
import type { Tensor } from '../../env/index.js';
import type { Upgrade } from '../server.js';
import type { History } from './history.js';
import type { Command, Scene, Update } from './protocol.js';

const MAX_CLIENTS = 16;
const MAX_COMMAND_BYTES = 64 * 1024;
const MIN_FRAME_MS = 1000 / 60;
const POLICY_VIOLATION = 1008; // a WebSocket close code

const createRangeSchema = (limit: number) => z.number().min(-limit).max(limit);
const command = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ type: z.literal(type), ...shape });

const commandSchema: z.ZodType<Command> = z.discriminatedUnion('type', [
  command('ready', {}),
  command('pause', { isPaused: z.boolean() }),
  command('step', {}),
  command('speed', { speed: z.number().min(0.01).max(100) }),
  command('reset', {
    seed: z
      .int()
      .min(0)
      .max(2 ** 52),
    episode: z
      .int()
      .min(0)
      .max(INT_MAX - 1),
  }),
  command('verdict', { verdict: z.enum(['keep', 'redo', 'stop']) }),
  command('input', { deflections: z.array(createRangeSchema(1)) }),
  command('set', { control: z.int(), value: z.number() }),
  command('orbit', {
    turn: createRangeSchema(1e6),
    tilt: createRangeSchema(1e6),
    zoom: z.number(),
    right: createRangeSchema(1e3),
    up: createRangeSchema(1e3),
  }),
  command('home', {}),
]);

export interface ViewState {
  scene: Scene;
  history: History;
  controls: Pick<Update, 'note' | 'isPaused' | 'speed' | 'action'>;
  frames: Tensor[];
}

export interface ViewHandler {
  /** Undefined if the env cannot be rendered at present. */
  getState(): ViewState | undefined;
  handleCommand(command: Command): void;
  /** Called when the last client disconnects. */
  onLastDisconnect(): void;
  onError(error: unknown): void;
}

interface Client {
  isReady: boolean;
  isUpToDate: boolean;
  /** Whether a key is down, which a disconnect must release. */
  isPressing: boolean;
  scene?: Scene;
  resetCount?: number;
  samples: number;
}

function encodeJpeg({ data, shape: [height, width] }: Tensor): Promise<Buffer> {
  return sharp(data, { raw: { width, height, channels: 3 } })
    .jpeg({ quality: 88, optimiseCoding: false })
    .toBuffer();
}

function parseCommand(text: string): Command | undefined {
  try {
    return commandSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export class ClientConnections {
  readonly #handler: ViewHandler;
  readonly #server = new WebSocketServer({ noServer: true, maxPayload: MAX_COMMAND_BYTES });
  readonly #clients = new Map<WebSocket, Client>();
  #nextRenderTime = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(handler: ViewHandler) {
    this.#handler = handler;
  }

  readonly upgrade: Upgrade = (request, socket, head) =>
    this.#server.handleUpgrade(request, socket, head, (webSocket) => this.#addClient(webSocket));

  /** Marks every client as out of date. */
  refresh(): void {
    for (const client of this.#clients.values()) client.isUpToDate = false;
    this.#scheduleUpdate();
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const socket of this.#server.clients) socket.terminate();
    this.#clients.clear();
  }

  #addClient(socket: WebSocket): void {
    socket.on('error', () => socket.terminate());
    if (this.#clients.size >= MAX_CLIENTS) {
      socket.close(POLICY_VIOLATION, `This view is already open in ${MAX_CLIENTS} tabs.`);
      return;
    }
    const client: Client = { isReady: false, isUpToDate: false, isPressing: false, samples: 0 };
    this.#clients.set(socket, client);
    socket.on('close', () => {
      this.#clients.delete(socket);
      if (client.isPressing) this.#handler.handleCommand({ type: 'input', deflections: [] });
      if (this.#clients.size === 0) this.#handler.onLastDisconnect();
    });
    socket.on('message', (text) => {
      const command = parseCommand(String(text));
      if (!command) return socket.close(POLICY_VIOLATION, 'The message is not a valid command.');
      if (command.type === 'input') client.isPressing = command.deflections.some(Boolean);
      client.isReady ||= command.type === 'ready';
      this.#handler.handleCommand(command);
      this.#scheduleUpdate();
    });
  }

  #scheduleUpdate(): void {
    const readyClients = [...this.#clients].filter(
      ([socket, client]) => client.isReady && !client.isUpToDate && socket.bufferedAmount === 0,
    );
    if (readyClients.length === 0) return;
    const startTime = performance.now();
    clearTimeout(this.#timer);
    if (startTime < this.#nextRenderTime)
      this.#timer = setTimeout(() => this.#scheduleUpdate(), this.#nextRenderTime - startTime);
    else this.#sendUpdate(readyClients, startTime).catch((error) => this.#handler.onError(error));
  }

  async #sendUpdate(readyClients: [WebSocket, Client][], startTime: number): Promise<void> {
    const state = this.#handler.getState();
    if (!state) return;
    const { scene, history, controls, frames } = state;
    // Rendering blocks the simulation, so it is limited to two thirds of the wall time.
    this.#nextRenderTime = startTime + Math.max(MIN_FRAME_MS, 1.5 * (performance.now() - startTime));
    const updates = readyClients.map(([socket, client]) => {
      const { status, sampleCount: count } = history;
      const samples = history.getSamplesSince(client.resetCount === status.resetCount ? client.samples : 0);
      const update: Update = { type: 'update', ...status, ...controls, samples };
      if (client.scene !== scene) socket.send(JSON.stringify(scene));
      Object.assign(client, {
        isReady: false,
        isUpToDate: true,
        scene,
        resetCount: status.resetCount,
        samples: count,
      });
      return { socket, text: JSON.stringify(update) };
    });
    const jpegs = await Promise.all(frames.map(encodeJpeg));
    for (const { socket, text } of updates) for (const message of [...jpegs, text]) socket.send(message);
  }
}
