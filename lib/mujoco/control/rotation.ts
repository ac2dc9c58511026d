// robosuite builds its rotations partly in float32. Contact amplifies the difference from float64, so
// episodes match only if the same values are rounded.
const toFloat32 = Math.fround;
const createIdentity = (value: number) => value;

/** The matrix of a quaternion that need not be of unit length. */
export function roundedQuatToMatrix(
  quat: ArrayLike<number>,
  out: Float64Array = new Float64Array(9),
): Float64Array {
  let squaredNorm = 0;
  for (let index = 0; index < 4; index++) squaredNorm += toFloat32(toFloat32(quat[index]) ** 2);
  const scale = Math.sqrt(2 / toFloat32(squaredNorm));
  const w = toFloat32(toFloat32(quat[0]) * scale);
  const x = toFloat32(toFloat32(quat[1]) * scale);
  const y = toFloat32(toFloat32(quat[2]) * scale);
  const z = toFloat32(toFloat32(quat[3]) * scale);
  out[0] = 1 - toFloat32(y * y) - toFloat32(z * z);
  out[1] = toFloat32(toFloat32(x * y) - toFloat32(z * w));
  out[2] = toFloat32(toFloat32(x * z) + toFloat32(y * w));
  out[3] = toFloat32(toFloat32(x * y) + toFloat32(z * w));
  out[4] = 1 - toFloat32(x * x) - toFloat32(z * z);
  out[5] = toFloat32(toFloat32(y * z) - toFloat32(x * w));
  out[6] = toFloat32(toFloat32(x * z) - toFloat32(y * w));
  out[7] = toFloat32(toFloat32(y * z) + toFloat32(x * w));
  out[8] = 1 - toFloat32(x * x) - toFloat32(y * y);
  return out;
}

// NumPy's float32 sine is a polynomial, off by 1 ULP for a fifth of all angles.
const HALF_PI_PARTS = [1.570796, 3.1391647e-7, 5.3903025e-15].map(toFloat32);
const SINE_TERMS = [2.8404097e-6, -0.00019856491, 0.008333397, -0.16666667, 0].map(toFloat32);
const COSINE_TERMS = [2.4372266e-5, -0.001388652, 0.04166662, -0.5, 1].map(toFloat32);

/** Returns the sine of `angle` plus a multiple of pi / 2. */
function computeFloat32Sine(angle: number, quarterTurns: number): number {
  const quadrant = Math.round(angle * toFloat32(2 / Math.PI));
  const remainder = HALF_PI_PARTS.reduce((residual, part) => toFloat32(residual - quadrant * part), angle);
  const evaluatePolynomial = (terms: number[]) =>
    terms.reduce((sum, term) => toFloat32(sum * toFloat32(remainder * remainder) + term));
  const quadrantIndex = quadrant + quarterTurns;
  const magnitude =
    quadrantIndex & 1
      ? evaluatePolynomial(COSINE_TERMS)
      : toFloat32(evaluatePolynomial(SINE_TERMS) * remainder + remainder);
  return quadrantIndex & 2 ? -magnitude : magnitude;
}

const quat = new Float64Array(4);

/** The matrix of a rotation vector. With `isSingle`, its quaternion is computed in float32 too. */
export function roundedAxisAngleToMatrix(
  x: number,
  y: number,
  z: number,
  isFloat32: boolean,
  out: Float64Array,
): void {
  const round = isFloat32 ? toFloat32 : createIdentity;
  const angle = round(Math.sqrt(round(round(x * x) + round(y * y) + round(z * z))));
  const sine = isFloat32 ? computeFloat32Sine(angle / 2, 0) : Math.sin(angle / 2);
  const length = angle || 1;
  quat[0] = isFloat32 ? computeFloat32Sine(angle / 2, 1) : Math.cos(angle / 2);
  quat[1] = round(x / length) * sine;
  quat[2] = round(y / length) * sine;
  quat[3] = round(z / length) * sine;
  roundedQuatToMatrix(quat, out);
}
