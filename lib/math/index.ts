export { flipImage } from './image.js';
export * from './quaternion.js';
