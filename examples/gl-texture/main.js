// Shows a camera frame as a WebGL texture, and reads the image back to check that it is upright.
import assert from 'node:assert/strict';
import createContext from 'gl';
import { Data, flipImage, Model, mj, Renderer } from 'mjgym';

const [width, height] = [150, 100];
const model = Model.fromString(`<mujoco><worldbody>
  <camera name="top" pos="0 0 3"/>
  <geom name="top left" pos="-1 0.7 0" size="0.3" rgba="1 0 0 1"/>
</worldbody></mujoco>`);
const data = new Data(model);
mj.mj_forward(model, data);
const frame = new Renderer(model, { width, height }).render(data, { camera: 'top' });

const gl = createContext(width, height, { antialias: false });
if (!gl) throw new Error('No OpenGL context: run this with a display, or under xvfb-run.');

// A frame's first row is its top, while OpenGL's y points up. So v = 0 goes at the top of the screen.
const SHADERS = [
  [
    gl.VERTEX_SHADER,
    `attribute vec2 corner; varying vec2 uv;
     void main() { uv = vec2(0.5, -0.5) * corner + 0.5; gl_Position = vec4(corner, 0, 1); }`,
  ],
  [
    gl.FRAGMENT_SHADER,
    `precision highp float; uniform sampler2D frame; varying vec2 uv;
     void main() { gl_FragColor = texture2D(frame, uv); }`,
  ],
];
const program = gl.createProgram();
for (const [type, source] of SHADERS) {
  const shader = gl.createShader(type);
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  gl.attachShader(program, shader);
}
gl.linkProgram(program);
gl.useProgram(program);

gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1); // rows of RGB are not padded to 4 bytes
gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGB, width, height, 0, gl.RGB, gl.UNSIGNED_BYTE, frame.data);
// WebGL 1 needs these unless both sides are powers of two.
for (const axis of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T])
  gl.texParameteri(gl.TEXTURE_2D, axis, gl.CLAMP_TO_EDGE);
gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);

gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
gl.bufferData(gl.ARRAY_BUFFER, new Float32Array([-1, -1, 1, -1, -1, 1, 1, 1]), gl.STATIC_DRAW);
gl.enableVertexAttribArray(0);
gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
gl.drawArrays(gl.TRIANGLE_STRIP, 0, 4);

// readPixels starts at the bottom row.
const screen = new Uint8Array(width * height * 4);
gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, screen);
const isRed = (x, y) => screen[4 * (Math.round(y * height) * width + Math.round(x * width))] > 50;
assert.deepEqual([isRed(0.23, 0.78), isRed(0.77, 0.78), isRed(0.23, 0.22)], [true, false, false]);
const rgb = { data: screen.filter((_, index) => index % 4 < 3), shape: frame.shape };
assert.deepEqual(flipImage(rgb, 'vertical').data, frame.data);
console.log('The marker is at the top left, and every pixel matches.');
