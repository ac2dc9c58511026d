import fc from 'fast-check';
import {
  axisAngleToQuat,
  flipImage,
  matrixToQuat,
  quatConjugate,
  quatMultiply,
  quatRotate,
  quatToAxisAngle,
  quatToMatrix,
  wxyzToXyzw,
  xyzwToWxyz,
} from 'mjgym';
import t from 'tap';

const isClose = (a, b) =>
  a.length === b.length && [...a].every((value, index) => Math.abs(value - b[index]) < 1e-12);
const component = fc.integer({ min: -1000, max: 1000 }).map((value) => value / 300);
const vector = fc.tuple(component, component, component);
const rotation = vector.map((item) => axisAngleToQuat(item));
const checkProperty = (name, ...property) =>
  t.doesNotThrow(() => fc.assert(fc.property(...property), { seed: 1 }), name);

const quarterAboutZ = [Math.SQRT1_2, 0, 0, Math.SQRT1_2];
t.ok(isClose(axisAngleToQuat([0, 0, Math.PI / 2]), quarterAboutZ), 'w comes first');
t.ok(isClose(quatRotate(quarterAboutZ, [1, 0, 0]), [0, 1, 0]), 'rotations are right-handed');
t.ok(isClose(quatToMatrix(quarterAboutZ), [0, -1, 0, 1, 0, 0, 0, 0, 1]), 'matrices are row-major');
t.ok(
  isClose(quatToAxisAngle(quarterAboutZ.map((value) => -value)), [0, 0, -1.5 * Math.PI]),
  '-q gives the rotation of more than pi',
);
t.ok(isClose(quatToAxisAngle([1, 0, 0, 0]), [0, 0, 0]), 'no rotation has no axis');
t.strictSame(
  [wxyzToXyzw([1, 2, 3, 4], []), xyzwToWxyz([2, 3, 4, 1], [])],
  [
    [2, 3, 4, 1],
    [1, 2, 3, 4],
  ],
);

checkProperty('a product rotates by its right factor first', rotation, rotation, vector, (a, b, v) =>
  isClose(quatRotate(quatMultiply(a, b), v), quatRotate(a, quatRotate(b, v))),
);
checkProperty('the conjugate undoes a rotation', rotation, (q) =>
  isClose(quatMultiply(q, quatConjugate(q)), [1, 0, 0, 0]),
);
checkProperty("a matrix's columns are the rotated axes", rotation, (q) =>
  isClose(
    quatToMatrix(q).filter((_, index) => index % 3 === 1),
    quatRotate(q, [0, 1, 0]),
  ),
);
checkProperty('a matrix gives its quaternion back, largest component positive', rotation, (q) => {
  const recovered = matrixToQuat(quatToMatrix(q));
  return (
    (isClose(recovered, q) ||
      isClose(
        recovered,
        q.map((value) => -value),
      )) &&
    Math.max(...recovered) > -Math.min(...recovered) - 1e-12
  );
});
checkProperty('a rotation vector survives the round trip', vector, (v) =>
  isClose(quatToAxisAngle(axisAngleToQuat(v)), v),
);
checkProperty('the output may be an input', rotation, rotation, (a, b) =>
  isClose(quatMultiply(a, b), quatMultiply(a, b, a)),
);

t.test('flips move whole pixels, within each image of a batch', async (t) => {
  const createBatch = (order) => ({
    data: Uint8Array.from([...order].flatMap((pixel) => [pixel, 9])),
    shape: [2, 2, 2, 2],
  });
  const expected = { none: '12345678', vertical: '34127856', horizontal: '21436587', both: '43218765' };
  for (const [flip, order] of Object.entries(expected))
    t.strictSame(flipImage(createBatch('12345678'), flip), createBatch(order), flip);
  t.throws(() => flipImage(createBatch('12345678'), 'vertically'), /Did you mean 'vertical'/);
  t.throws(() => flipImage(createBatch('1234'), 'both'), /shape/);
});
