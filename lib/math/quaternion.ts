// Rotations. A quaternion is w, x, y, z, as in MuJoCo, unless its name says xyzw; a matrix is 9 numbers,
// row-major. Each function writes into `out`, which may be one of its inputs, and returns it.

type Numbers = ArrayLike<number>;
type Out = Float64Array | Float32Array | number[];

function setComponents(out: Out, a: number, b: number, c: number, d?: number): Out {
  out[0] = a;
  out[1] = b;
  out[2] = c;
  if (d !== undefined) out[3] = d;
  return out;
}

/** From MuJoCo's order to SciPy's and robosuite's. */
export function wxyzToXyzw<T extends Out = Float64Array>(q: Numbers, out = new Float64Array(4) as T): T {
  return setComponents(out, q[1], q[2], q[3], q[0]) as T;
}

/** From SciPy's and robosuite's order to MuJoCo's. */
export function xyzwToWxyz<T extends Out = Float64Array>(q: Numbers, out = new Float64Array(4) as T): T {
  return setComponents(out, q[3], q[0], q[1], q[2]) as T;
}

/** The rotation `b` followed by `a`. */
export function quatMultiply<T extends Out = Float64Array>(
  a: Numbers,
  b: Numbers,
  out = new Float64Array(4) as T,
): T {
  return setComponents(
    out,
    a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
    a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
    a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
    a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
  ) as T;
}

/** The inverse of a unit quaternion. */
export function quatConjugate<T extends Out = Float64Array>(q: Numbers, out = new Float64Array(4) as T): T {
  return setComponents(out, q[0], -q[1], -q[2], -q[3]) as T;
}

/** Rotates a vector by a unit quaternion. */
export function quatRotate<T extends Out = Float64Array>(
  q: Numbers,
  v: Numbers,
  out = new Float64Array(3) as T,
): T {
  const x = q[0] * v[0] + q[2] * v[2] - q[3] * v[1];
  const y = q[0] * v[1] + q[3] * v[0] - q[1] * v[2];
  const z = q[0] * v[2] + q[1] * v[1] - q[2] * v[0];
  return setComponents(
    out,
    v[0] + 2 * (q[2] * z - q[3] * y),
    v[1] + 2 * (q[3] * x - q[1] * z),
    v[2] + 2 * (q[1] * y - q[2] * x),
  ) as T;
}

/** The rotation matrix of a unit quaternion. */
export function quatToMatrix<T extends Out = Float64Array>(q: Numbers, out = new Float64Array(9) as T): T {
  const w = q[0];
  const x = q[1];
  const y = q[2];
  const z = q[3];
  out[0] = w * w + x * x - y * y - z * z;
  out[1] = 2 * (x * y - w * z);
  out[2] = 2 * (x * z + w * y);
  out[3] = 2 * (x * y + w * z);
  out[4] = w * w - x * x + y * y - z * z;
  out[5] = 2 * (y * z - w * x);
  out[6] = 2 * (x * z - w * y);
  out[7] = 2 * (y * z + w * x);
  out[8] = w * w - x * x - y * y + z * z;
  return out;
}

/** The quaternion whose largest component is positive: the sign that SciPy's `from_matrix` gives. */
export function matrixToQuat<T extends Out = Float64Array>(m: Numbers, out = new Float64Array(4) as T): T {
  const trace = m[0] + m[4] + m[8];
  const largest = Math.max(m[0], m[4], m[8], trace);
  if (largest === m[0])
    return setNormalized(out, m[7] - m[5], 1 - trace + 2 * m[0], m[3] + m[1], m[6] + m[2]);
  if (largest === m[4])
    return setNormalized(out, m[2] - m[6], m[1] + m[3], 1 - trace + 2 * m[4], m[7] + m[5]);
  if (largest === m[8])
    return setNormalized(out, m[3] - m[1], m[2] + m[6], m[5] + m[7], 1 - trace + 2 * m[8]);
  return setNormalized(out, 1 + trace, m[7] - m[5], m[2] - m[6], m[3] - m[1]);
}

function setNormalized<T extends Out>(out: T, w: number, x: number, y: number, z: number): T {
  const length = Math.sqrt(x * x + y * y + z * z + w * w);
  return setComponents(out, w / length, x / length, y / length, z / length) as T;
}

/** From a rotation vector: the axis, scaled by the angle in radians. */
export function axisAngleToQuat<T extends Out = Float64Array>(v: Numbers, out = new Float64Array(4) as T): T {
  const angle = Math.sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
  const scale = angle === 0 ? 0 : Math.sin(angle / 2) / angle;
  return setComponents(out, Math.cos(angle / 2), v[0] * scale, v[1] * scale, v[2] * scale) as T;
}

/** To a rotation vector. The sign of `q` is kept, so the angle is in [0, 2 pi], and q and -q differ. */
export function quatToAxisAngle<T extends Out = Float64Array>(q: Numbers, out = new Float64Array(3) as T): T {
  const sine = Math.sqrt(q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
  const scale = sine === 0 ? 0 : (2 * Math.atan2(sine, q[0])) / sine;
  return setComponents(out, q[1] * scale, q[2] * scale, q[3] * scale) as T;
}
