// Checks a checkpoint's features against an env's descriptor, without loading weights.
import Table from 'cli-table3';
import { MjgymError } from '../../common/errors.js';
import type { Descriptor, Feature } from '../../env/index.js';
import type { RenameMap } from '../remote/rename.js';
import type { CheckpointConfig } from './checkpoint.js';

type Input = CheckpointConfig['input_features'][string];

/** Maps each of the checkpoint's keys to the env feature that supplies it. */
export type FeatureSources = ReadonlyMap<string, Feature>;

/** The key of an env's only camera, and its key in datasets recorded by LeRobot or mjgym. */
const SINGLE_CAMERA_KEY = 'observation.image';
const RECORDED_CAMERA_KEY = 'observation.images.image';

const formatShape = (shape: readonly number[]) => `[${shape.join(', ')}]`;

/** Excludes placeholder cameras, which the policy fills itself. */
function getRequiredInputs({ input_features, empty_cameras }: CheckpointConfig): [string, Input][] {
  const isPlaceholder = (key: string) =>
    Number(/^observation\.images\.empty_camera_(\d+)$/.exec(key)?.[1]) < Number(empty_cameras);
  return Object.entries(input_features).filter(([key]) => !isPlaceholder(key));
}

/** The reason that `feature` cannot supply the input `key`, or undefined if it can. */
function describeMismatch(key: string, { type, shape }: Input, feature: Feature): string | undefined {
  const isCamera = feature.kind === 'rgb';
  if (isCamera !== (type === 'VISUAL'))
    return `The checkpoint's ${key} is ${isCamera ? 'not ' : ''}an image, but the env's ${feature.name} is${isCamera ? '' : ' not'}.`;
  if (isCamera && (shape.length !== 3 || shape[0] !== 3))
    return `The checkpoint's ${key} is ${formatShape(shape)}, but a camera must be declared as RGB, channels first: [3, height, width].`;
  if (!isCamera && formatShape(shape) !== formatShape(feature.shape))
    return `The checkpoint's ${key} is ${formatShape(shape)}, but the env's ${feature.name} is ${formatShape(feature.shape)}.`;
  return undefined;
}

/** A rename map that supplies every input, if one exists. It prefers the valid entries of `sources`, then equal names. */
function suggestRenameMap(
  features: readonly Feature[],
  inputs: [string, Input][],
  sources: FeatureSources,
): RenameMap | undefined {
  const assignments = new Map<Feature, string>();
  const unassigned = new Map(inputs);
  const preferences = [
    (key: string, feature: Feature) => sources.get(key) === feature,
    (key: string, feature: Feature) => feature.name === key,
    () => true,
  ];
  for (const isPreferred of preferences) {
    for (const [key, input] of unassigned) {
      const match = features.find(
        (candidate) =>
          !assignments.has(candidate) &&
          isPreferred(key, candidate) &&
          !describeMismatch(key, input, candidate),
      );
      if (!match) continue;
      assignments.set(match, key);
      unassigned.delete(key);
    }
  }
  if (unassigned.size > 0) return undefined;
  const assignedKeys = new Set(assignments.values());
  const getTargetKey = (feature: Feature) =>
    assignments.get(feature) ?? (assignedKeys.has(feature.name) ? `${feature.name}.unused` : feature.name);
  return Object.fromEntries(
    features
      .map((candidate) => [candidate.name, getTargetKey(candidate)])
      .filter(([source, target]) => source !== target),
  );
}

function formatComparisonTable(
  { features, actionFeature }: Descriptor,
  config: CheckpointConfig,
  sources: FeatureSources,
): string {
  const formatFeature = (feature?: Feature) =>
    feature ? `${feature.name} ${formatShape(feature.shape)}` : '(missing)';
  const inputs = getRequiredInputs(config);
  const unused = features.filter((feature) => !inputs.some(([key]) => sources.get(key) === feature));
  const table = new Table({ head: ['Env', 'Checkpoint'], style: { head: [], border: [], compact: true } });
  table.push(
    ...inputs.map(([key, { shape }]) => [formatFeature(sources.get(key)), `${key} ${formatShape(shape)}`]),
    ...unused.map((feature) => [formatFeature(feature), '(not read)']),
    [formatFeature(actionFeature), `action ${formatShape(config.output_features.action.shape)}`],
  );
  return table.toString();
}

/**
 * Throws unless the env, renamed, has every input and the same action. `isSaved` means that `renameMap` is
 * the checkpoint's saved map, which may name keys of its dataset that this env lacks.
 */
export function checkCompatibility(
  descriptor: Descriptor,
  config: CheckpointConfig,
  renameMap: RenameMap,
  isSaved: boolean,
): FeatureSources {
  const { features, actionFeature } = descriptor;
  const problems = Object.keys(isSaved ? {} : renameMap)
    .filter((key) => !features.some(({ name }) => name === key))
    .map(
      (key) => `The rename map has ${key}, which the env lacks. It maps the env's keys to the checkpoint's.`,
    );
  const sources = new Map<string, Feature>();
  for (const feature of features) {
    const key = Object.hasOwn(renameMap, feature.name) ? renameMap[feature.name] : feature.name;
    const duplicate = sources.get(key);
    if (duplicate) problems.push(`${duplicate.name} and ${feature.name} would both be named ${key}.`);
    else sources.set(key, feature);
  }
  const singleCamera =
    isSaved && !(SINGLE_CAMERA_KEY in config.input_features) && sources.get(SINGLE_CAMERA_KEY);
  const trainingKey = renameMap[RECORDED_CAMERA_KEY] ?? RECORDED_CAMERA_KEY;
  if (singleCamera && trainingKey in config.input_features && !sources.has(trainingKey)) {
    sources.delete(SINGLE_CAMERA_KEY);
    sources.set(trainingKey, singleCamera);
  }
  // LeRobot reshapes these policies' inputs and actions for each env, and checks them itself.
  if (problems.length === 0 && ['xvla', 'cosmos3'].includes(config.type)) return sources;

  const inputs = getRequiredInputs(config);
  for (const [key, input] of inputs) {
    const feature = sources.get(key);
    const problem = feature ? describeMismatch(key, input, feature) : `The env has no ${key}.`;
    if (problem) problems.push(problem);
  }
  const actionMismatch = describeMismatch('action', config.output_features.action, actionFeature);
  if (!actionMismatch && problems.length === 0) return sources;

  const suggested = actionMismatch ? undefined : suggestRenameMap(features, inputs, sources);
  const hint = suggested
    ? `If these show the same things, use: --rename_map='${JSON.stringify(suggested).replaceAll("'", "'\\''")}'`
    : 'No rename map makes the features compatible. Check --env.type and --env.obs_type.';
  const savedNote =
    isSaved &&
    Object.keys(renameMap).length > 0 &&
    `The checkpoint's saved map applies: ${JSON.stringify(renameMap)}`;
  const lines = ['The checkpoint does not fit this env.', ...problems, actionMismatch, savedNote];
  throw new MjgymError(
    'INCOMPATIBLE_CHECKPOINT',
    [...lines.filter(Boolean), formatComparisonTable(descriptor, config, sources), hint].join('\n'),
  );
}
