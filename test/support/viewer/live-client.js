import { on, once } from 'node:events';
import WebSocket from 'ws';

/** Connects to a live view with the same protocol as its page. */
export async function connectPage(url, options) {
  const socket = new WebSocket(url.replace('http', 'ws'), options);
  const messages = on(socket, 'message');
  await once(socket, 'open');
  const page = {
    socket,
    send: (command) => socket.send(JSON.stringify(command)),
    /** All received samples of the latest episode. */
    samples: [],

    /** Receives updates until one satisfies `predicate`. */
    async waitForUpdate(predicate = () => true) {
      for (;;) {
        page.send({ type: 'ready' });
        const update = await receiveUpdate();
        if (update.resetCount !== page.resetCount)
          Object.assign(page, { resetCount: update.resetCount, samples: [] });
        page.samples.push(...update.samples);
        if (predicate(update)) return update;
      }
    },
  };
  async function receiveUpdate() {
    for (const frames = []; ; ) {
      const [data, isBinary] = (await messages.next()).value;
      const message = isBinary ? undefined : JSON.parse(data);
      if (isBinary) frames.push(data);
      else if (message.type === 'scene') page.scene = message;
      else return { ...message, frames };
    }
  }
  return page;
}
