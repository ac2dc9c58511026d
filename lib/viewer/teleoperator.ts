// A teleoperator for one env, controlled from a browser.
import type { Policy } from '../policy/index.js';
import { LiveView } from './live/live-view.js';
import type { Verdict } from './live/protocol.js';

export interface BrowserTeleoperator extends Policy {
  readonly url: string;
  /** Returns and clears the pending verdict. While one is pending, `act` does not wait. */
  verdict(): Verdict | undefined;
  tell(status: string): void;
  close(): Promise<void>;
}

/** Its `act` paces the episode and waits for the user's input. `close` ends the wait. */
export async function createBrowserTeleoperator({ port = 0 } = {}): Promise<BrowserTeleoperator> {
  const view = await LiveView.open('recording', port);
  return {
    identity: { type: 'teleop' },
    url: view.url,
    start({ envs, seeds: [seed] }) {
      let hasStarted = false;
      return {
        async act(step) {
          if (hasStarted) view.showStep(step);
          else view.startEpisode(envs, { seed }, step);
          hasStarted = true;
          await view.waitForStep();
          return view.takeAction();
        },
      };
    },
    verdict() {
      const request = view.takeRequest();
      return request?.type === 'verdict' ? request.verdict : undefined;
    },
    tell: (status) => view.setNote(status),
    close: () => view.close(),
  };
}
