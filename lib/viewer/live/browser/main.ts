// Connects the page's buttons, keys and screen to the WebSocket.
import { queryElement } from '../../../eval/report/browser/dom.js';
import type { Command, Scene, Update } from '../protocol.js';
import { createBindings, InputReader, shouldIgnoreKey } from './input.js';
import { attachOrbitControls } from './orbit.js';
import { Screen, showBadge } from './screen.js';

const socket = new WebSocket(`ws://${location.host}/`);
const input = new InputReader((deflections) => sendCommand({ type: 'input', deflections }));
let screen: Screen | undefined;
const frames: Promise<ImageBitmap>[] = [];
let isPaused = false;

function sendCommand(command: Command): void {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(command));
}

/** Requests the next update in the animation frame that displays this one, so a hidden tab requests none. */
async function handleMessage(message: Scene | Update): Promise<void> {
  if (message.type === 'scene') {
    input.bindings = message.driver === 'policy' ? [] : createBindings(message.controls);
    screen?.remove();
    screen = new Screen(message, input.bindings, sendCommand);
    return;
  }
  const decoded = await Promise.all(frames.splice(0));
  await new Promise(requestAnimationFrame);
  sendCommand({ type: 'ready' });
  isPaused = message.isPaused;
  screen?.show(message, decoded);
}

socket.onopen = () => sendCommand({ type: 'ready' });
socket.onclose = ({ reason }) => {
  screen = undefined;
  showBadge(reason || 'mjgym has stopped', 'ended');
};
socket.onmessage = ({ data }) => {
  if (data instanceof Blob) frames.push(createImageBitmap(data));
  else handleMessage(JSON.parse(data));
};

const readNumberInput = (id: string) => Number(queryElement<HTMLInputElement>(id).value);
queryElement('#pause').onclick = () => {
  isPaused = !isPaused;
  sendCommand({ type: 'pause', isPaused });
};
queryElement('#step').onclick = () => sendCommand({ type: 'step' });
for (const verdict of ['keep', 'redo', 'stop'] as const)
  queryElement(`#${verdict}`).onclick = () => sendCommand({ type: 'verdict', verdict });
queryElement('#speed').onchange = () => sendCommand({ type: 'speed', speed: readNumberInput('#speed') });
// As in an evaluation, episode e has the base seed + e. Meta-World's start state follows the seed alone.
let baseSeed = 0;
queryElement('#episode').onfocus = () => {
  baseSeed = readNumberInput('#seed') - readNumberInput('#episode');
};
queryElement('#episode').oninput = () => {
  queryElement<HTMLInputElement>('#seed').value = String(Math.max(0, baseSeed + readNumberInput('#episode')));
};
queryElement('#reset').onsubmit = (event) => {
  event.preventDefault();
  (document.activeElement as HTMLElement).blur(); // returns keyboard focus to the controls
  sendCommand({ type: 'reset', seed: readNumberInput('#seed'), episode: readNumberInput('#episode') });
};
// Enter would otherwise press the button that was last clicked.
addEventListener(
  'click',
  ({ target, detail }) => detail > 0 && target instanceof HTMLButtonElement && target.blur(),
);
addEventListener('keydown', (event) => {
  if (shouldIgnoreKey(event) || (event.repeat && event.code !== 'Period')) return;
  if (event.code === 'Enter' && event.target instanceof HTMLButtonElement) return;
  const enterSelector = queryElement('#reset').hidden ? '#keep' : '#reset button';
  const selector = { KeyP: '#pause', Period: '#step', Enter: enterSelector, Backspace: '#redo' }[event.code];
  if (selector) queryElement(selector).click();
});
attachOrbitControls(queryElement('#main'), sendCommand);
