// Shows frames enlarged, in the report's modal dialog.
import { createElement, queryElement } from './dom.js';

/** `images` are in the page. The dialog copies their source and crop, and steps through them. */
export function showFrameDialog(images: readonly HTMLImageElement[], firstIndex: number): void {
  const dialog = queryElement<HTMLDialogElement>('dialog');
  const image = createElement('img');
  const caption = createElement('small', { ariaLive: 'polite' });
  let index = firstIndex;
  const moveBy = (offset: number) => {
    index = (index + offset + images.length) % images.length;
    Object.assign(image, { src: images[index].src, alt: images[index].alt });
    image.style.cssText = images[index].style.cssText;
    caption.textContent = images[index].alt;
  };
  const createButton = (label: string, onclick: () => void) => createElement('button', { onclick }, label);
  const controls = createElement(
    'nav',
    {},
    images.length > 1 && createButton('←', () => moveBy(-1)),
    images.length > 1 && createButton('→', () => moveBy(1)),
    createButton('Close', () => dialog.close()),
    caption,
  );
  dialog.replaceChildren(image, controls);
  dialog.onkeydown = ({ key }) => moveBy(Number(key === 'ArrowRight') - Number(key === 'ArrowLeft'));
  dialog.onclose = () => dialog.replaceChildren();
  moveBy(0);
  dialog.showModal();
}
