// The object categories that a BDDL file can use.

export type Range = readonly [low: number, high: number];

/** A rotation about x, y or z (0, 1 or 2) by an angle sampled from a range. */
export interface AxisRotation {
  readonly axis: number;
  readonly angle: Range;
}

export type JointState = 'open' | 'close' | 'turnon' | 'turnoff';

export interface JointRule {
  /** The range that `:init` samples the joint position from. */
  readonly start: Range;
  isSatisfied(position: number): boolean;
}

export interface Category {
  /** Its MJCF file, within the assets. */
  readonly file: string;
  /** Its orientation when placed. */
  readonly rotations: readonly AxisRotation[];
  readonly jointRules?: Partial<Record<JointState, JointRule>>;
  /** A site that is drawn only while the object is turned on. */
  readonly indicatorSite?: string;
}

const QUARTER_TURN = Math.PI / 2;
const createRotation = (axis: number, low: number, high = low): AxisRotation => ({
  axis,
  angle: [low, high],
});
const NO_ROTATION = [createRotation(0, 0)];
const ABOUT_X = [createRotation(0, QUARTER_TURN)];
const TILTED = [createRotation(0, QUARTER_TURN / 2, QUARTER_TURN)];

const createBelowRule = (low: number, high: number): JointRule => ({
  start: [low, high],
  isSatisfied: (q) => q < high,
});
const createAboveRule = (low: number, high: number): JointRule => ({
  start: [low, high],
  isSatisfied: (q) => q > low,
});
const DRAWERS = { open: createBelowRule(-0.16, -0.14), close: createAboveRule(0, 0.005) };

function createCategories(
  directory: string,
  rotations: readonly AxisRotation[],
  names: string,
): [string, Category][] {
  return names.split(' ').map((name) => [name, { file: `${directory}/${name}/${name}.xml`, rotations }]);
}

function createArticulatedCategory(name: string, overrides: Partial<Category> = {}): [string, Category] {
  return [name, { file: `articulated_objects/${name}.xml`, rotations: TILTED, ...overrides }];
}

const HOPE_DIRECTORY = 'stable_hope_objects';
const SCANNED_DIRECTORY = 'stable_scanned_objects';
const TURBOSQUID_DIRECTORY = 'turbosquid_objects';

export const CATEGORIES: ReadonlyMap<string, Category> = new Map([
  ...createCategories(HOPE_DIRECTORY, NO_ROTATION, 'butter chocolate_pudding cream_cheese popcorn'),
  ...createCategories(HOPE_DIRECTORY, ABOUT_X, 'bbq_sauce cookies'),
  ...createCategories(HOPE_DIRECTORY, [createRotation(2, QUARTER_TURN)], 'alphabet_soup tomato_sauce'),
  ...createCategories(
    HOPE_DIRECTORY,
    [createRotation(0, QUARTER_TURN), createRotation(2, QUARTER_TURN)],
    'ketchup macaroni_and_cheese milk new_salad_dressing orange_juice salad_dressing',
  ),
  ...createCategories(
    SCANNED_DIRECTORY,
    ABOUT_X,
    'akita_black_bowl basket chefmate_8_frypan glazed_rim_porcelain_ramekin plate white_bowl',
  ),
  ['rack', { file: `${SCANNED_DIRECTORY}/simple_rack/simple_rack.xml`, rotations: NO_ROTATION }],
  ...createCategories(
    TURBOSQUID_DIRECTORY,
    NO_ROTATION,
    'bowl_drainer desk_caddy dining_set_group moka_pot white_storage_box',
  ),
  ...createCategories(
    TURBOSQUID_DIRECTORY,
    NO_ROTATION,
    'wine_bottle wine_rack wooden_shelf wooden_tray wooden_two_layer_shelf',
  ),
  ...createCategories(
    TURBOSQUID_DIRECTORY,
    [createRotation(0, -QUARTER_TURN, -QUARTER_TURN / 2)],
    'black_book yellow_book',
  ),
  ...createCategories(
    TURBOSQUID_DIRECTORY,
    [createRotation(0, -QUARTER_TURN)],
    'porcelain_mug red_coffee_mug white_yellow_mug',
  ),
  ...['basin_faucet', 'faucet', 'slide_cabinet', 'window'].map((name) => createArticulatedCategory(name)),
  createArticulatedCategory('white_cabinet', { jointRules: DRAWERS }),
  createArticulatedCategory('wooden_cabinet', { jointRules: DRAWERS }),
  createArticulatedCategory('short_cabinet', {
    jointRules: { open: createAboveRule(0.1, 0.16), close: createBelowRule(-0.005, 0) },
  }),
  createArticulatedCategory('short_fridge', {
    jointRules: { open: createAboveRule(2, 2.7), close: createBelowRule(-0.005, 0) },
  }),
  createArticulatedCategory('microwave', {
    jointRules: { open: createBelowRule(-2.094, -1.3), close: createAboveRule(-0.005, 0) },
  }),
  createArticulatedCategory('flat_stove', {
    rotations: NO_ROTATION,
    jointRules: {
      turnon: { start: [0.5, 2.1], isSatisfied: (q) => q >= 0.5 },
      turnoff: createBelowRule(-0.005, 0),
    },
    indicatorSite: 'burner',
  }),
]);
