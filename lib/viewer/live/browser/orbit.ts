// Pointer input on the main canvas.
import type { Command } from '../protocol.js';

/** Per drag distance equal to the canvas height. */
const TURN_DEGREES = 180;
const PAN_DISTANCES = 0.8;
const ZOOM_PER_PIXEL = 0.001;

export function attachOrbitControls(element: HTMLElement, sendCommand: (command: Command) => void): void {
  const zeroMotion = { type: 'orbit', turn: 0, tilt: 0, zoom: 1, right: 0, up: 0 } as const;
  element.onpointerdown = ({ pointerId }) => element.setPointerCapture(pointerId);
  element.onpointermove = ({ pointerId, buttons, shiftKey, movementX, movementY }) => {
    if (!element.hasPointerCapture(pointerId)) return;
    const [x, y] = [movementX / element.clientHeight, movementY / element.clientHeight];
    if (buttons === 1 && !shiftKey)
      sendCommand({ ...zeroMotion, turn: -TURN_DEGREES * x, tilt: -TURN_DEGREES * y });
    else sendCommand({ ...zeroMotion, right: -PAN_DISTANCES * x, up: PAN_DISTANCES * y });
  };
  element.onwheel = (event) => {
    event.preventDefault();
    sendCommand({ ...zeroMotion, zoom: Math.exp(ZOOM_PER_PIXEL * event.deltaY) });
  };
  element.ondblclick = () => sendCommand({ type: 'home' });
  element.oncontextmenu = (event) => event.preventDefault();
}
