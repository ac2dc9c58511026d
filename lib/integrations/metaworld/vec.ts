/** A constant point, offset or set of axis weights. */
export type Triple = readonly [x: number, y: number, z: number];

/**
 * A point in the world frame, in metres. Methods that return a new point take it from the ring buffer of `vec`,
 * so it is valid only for the current calculation; copy it into another `Vec` to keep it.
 */
export class Vec {
  // NaN, not 0: V8 then stores the fields as doubles from the start.
  x = Number.NaN;
  y = Number.NaN;
  z = Number.NaN;

  set(x: number, y: number, z: number): this {
    this.x = x;
    this.y = y;
    this.z = z;
    return this;
  }

  copy(other: Vec): this {
    return this.set(other.x, other.y, other.z);
  }

  read(array: ArrayLike<number>, offset: number): this {
    return this.set(array[offset], array[offset + 1], array[offset + 2]);
  }

  write(array: Float64Array, offset: number): void {
    array[offset] = this.x;
    array[offset + 1] = this.y;
    array[offset + 2] = this.z;
  }

  /** A copy that outlives the ring buffer. */
  toTriple(): Triple {
    return [this.x, this.y, this.z];
  }

  translate(x: number, y: number, z: number): Vec {
    return vec(this.x + x, this.y + y, this.z + z);
  }

  translateBy(offset: Triple): Vec {
    return this.translate(offset[0], offset[1], offset[2]);
  }

  withX(x: number): Vec {
    return vec(x, this.y, this.z);
  }

  withY(y: number): Vec {
    return vec(this.x, y, this.z);
  }

  withZ(z: number): Vec {
    return vec(this.x, this.y, z);
  }

  /** The distance to `other`, with each axis scaled by its weight. */
  distanceTo(other: Vec, weightX = 1, weightY = 1, weightZ = 1): number {
    const x = (this.x - other.x) * weightX;
    const y = (this.y - other.y) * weightY;
    const z = (this.z - other.z) * weightZ;
    return Math.sqrt(x * x + y * y + z * z);
  }

  /** The distance in the table's plane. */
  distanceToXY(other: Vec): number {
    return this.distanceTo(other, 1, 1, 0);
  }

  /** The distance perpendicular to the fingers' axis, which is y. */
  distanceToXZ(other: Vec): number {
    return this.distanceTo(other, 1, 0, 1);
  }

  distanceToZ(other: Vec): number {
    return Math.abs(this.z - other.z);
  }
}

// Several times the number of temporaries in the longest reward or expert.
const SCRATCH_POINTS = 128;
const scratch = Array.from({ length: SCRATCH_POINTS }, () => new Vec());
let scratchIndex = 0;

/** A temporary point from a ring buffer, so that formulas read as vector algebra and allocate nothing. */
export function vec(x: number, y: number, z: number): Vec {
  scratchIndex = (scratchIndex + 1) % SCRATCH_POINTS;
  return scratch[scratchIndex].set(x, y, z);
}

export function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

export function isBetween(value: number, low: number, high: number): boolean {
  return low <= value && value <= high;
}
