// The arenas, selected by a BDDL problem's name. Lengths are in metres.

export type Vector = readonly [x: number, y: number, z: number];

export interface CameraPose {
  readonly pos: Vector;
  readonly quat: readonly number[];
}

export interface Arena {
  /** Its MJCF file, within the assets. */
  readonly file: string;
  /** The textures that replace the file's. */
  readonly floor: string;
  readonly wall: string;
  /** The surface that supports the objects: its kind in `:fixtures`, and its body. */
  readonly surface: string;
  readonly body: string;
  /** The point that regions are measured from, in the world, and their sites' origin in `body`. */
  readonly origin: Vector;
  readonly siteOrigin: Vector;
  /** The height of a fixture's underside above `origin`. */
  readonly fixtureHeight: number;
  /** Whether an object's whole radius must lie in its region, or only its centre. */
  readonly keepsWholeObjectInRegion: boolean;
  /** For a table that is built from boxes, to `TABLE_SIZE`. */
  readonly tableFriction?: number;
  readonly robot: { readonly base: Vector; readonly isMounted: boolean };
  readonly cameras: Readonly<Record<string, CameraPose>>;
}

export const TABLE_SIZE: Vector = [1, 1.2, 0.05];
const LOW_TABLE_SIZE: Vector = [0.7, 1.6, 0.024];

const STEEP_QUATERNION = [0.6380177736282349, 0.3048497438430786, 0.30484986305236816, 0.6380177736282349];
const SHALLOW_QUATERNION = [0.6182166934013367, 0.3432307541370392, 0.3432314395904541, 0.6182177066802979];
const createFrontPose = (x: number, z: number): CameraPose => ({
  pos: [x, 0, z],
  quat: [0.56, 0.43, 0.43, 0.56],
});
const createObliquePose = (y: number, z: number): CameraPose => ({
  pos: [2.1, y, z],
  quat: [0.513, 0.353, 0.443, 0.645],
});

const CAMERAS = {
  agentview: { pos: [0.6586131746834771, 0, 1.6103500240372424], quat: STEEP_QUATERNION },
  frontview: createFrontPose(1, 1.48),
  galleryview: {
    pos: [2.844547668904445, 2.1279684793440667, 3.128616846013882],
    quat: [0.42261379957199097, 0.23374411463737488, 0.41646939516067505, 0.7702690958976746],
  },
} satisfies Arena['cameras'];

const TABLETOP: Arena = {
  file: 'scenes/libero_tabletop_base_style.xml',
  floor: 'light-gray-floor-tile.png',
  wall: 'light-gray-plaster.png',
  surface: 'table',
  body: 'table',
  origin: [0, 0, 0.9],
  siteOrigin: [0, 0, 0.02],
  fixtureHeight: 0.01 - TABLE_SIZE[2],
  keepsWholeObjectInRegion: true,
  robot: { base: [-0.16 - TABLE_SIZE[0] / 2, 0, 0], isMounted: true },
  cameras: CAMERAS,
};

const COFFEE_TABLE: Arena = {
  ...TABLETOP,
  file: 'scenes/libero_coffee_table_base_style.xml',
  floor: 'seamless_wood_planks_floor.png',
  surface: 'coffee_table',
  body: 'coffee_table',
  origin: [0, 0, 0.41],
  fixtureHeight: 0.01 - LOW_TABLE_SIZE[2],
  robot: { base: [-0.16 - LOW_TABLE_SIZE[0] / 2, 0, 0.41], isMounted: false },
  cameras: {
    agentview: createFrontPose(1.5, 0.9),
    galleryview: CAMERAS.galleryview,
    canonical_agentview: { pos: [0.5386131746834771, 0, 0.7903500240372423], quat: STEEP_QUATERNION },
  },
};

export const ARENAS: ReadonlyMap<string, Arena> = new Map(
  Object.entries<Arena>({
    libero_tabletop_manipulation: { ...TABLETOP, tableFriction: 0.6 },
    libero_coffee_table_manipulation: COFFEE_TABLE,
    libero_floor_manipulation: {
      ...TABLETOP,
      file: 'scenes/libero_floor_base_style.xml',
      surface: 'floor',
      body: 'floor',
      origin: [0, 0, -0.035],
      fixtureHeight: -0.025,
      robot: { base: [-0.6, 0, 0], isMounted: false },
      cameras: {
        ...CAMERAS,
        agentview: { pos: [0.8965773716836134, 5.216182733499864e-7, 0.65], quat: SHALLOW_QUATERNION },
        frontview: createFrontPose(1, 0.65),
      },
    },
    libero_kitchen_tabletop_manipulation: {
      ...TABLETOP,
      file: 'scenes/libero_kitchen_tabletop_base_style.xml',
      floor: 'gray_ceramic_tile.png',
      wall: 'yellow_linen_wall_texture.png',
      surface: 'kitchen_table',
      siteOrigin: [0, 0, 0],
      keepsWholeObjectInRegion: false,
      tableFriction: 1,
      cameras: { ...CAMERAS, paperview: createObliquePose(0.535, 2.075) },
    },
    libero_living_room_tabletop_manipulation: {
      ...COFFEE_TABLE,
      file: 'scenes/libero_living_room_tabletop_base_style.xml',
      surface: 'living_room_table',
      body: 'living_room_table',
      siteOrigin: COFFEE_TABLE.origin,
      keepsWholeObjectInRegion: false,
      robot: { base: [COFFEE_TABLE.robot.base[0], 0, 0.42], isMounted: false },
      cameras: {
        ...CAMERAS,
        agentview: { pos: [0.6065773716836134, 0, 0.96], quat: SHALLOW_QUATERNION },
        frontview: createFrontPose(1.5, 0.9),
        paperview: createObliquePose(0.735, 1.875),
      },
    },
    libero_study_tabletop_manipulation: {
      ...TABLETOP,
      file: 'scenes/libero_study_base_style.xml',
      surface: 'study_table',
      body: 'study_table',
      origin: [-0.2, 0, 0.867],
      siteOrigin: [-0.2, 0, 0.867],
      keepsWholeObjectInRegion: false,
      robot: { base: [-0.25 - TABLE_SIZE[0] / 2, 0, 0], isMounted: true },
      cameras: {
        ...CAMERAS,
        agentview: { pos: [0.4586131746834771, 0, 1.6103500240372424], quat: STEEP_QUATERNION },
        paperview: createObliquePose(0.535, 2.075),
      },
    },
  }),
);
