// Reads a BDDL file into a Problem. Every error is reported with its line.

import { statSync } from 'node:fs';
import { createUnknownNameError, MjgymError } from '../../common/errors.js';
import { readTextFile } from '../../common/text.js';
import { ARENAS, type Arena } from './arenas.js';
import { CATEGORIES, type JointState } from './catalog.js';
import {
  type Entity,
  type Fact,
  getOwner,
  type Problem,
  type Relation,
  type SceneObject,
  type SurfaceRegion,
} from './problem.js';
import {
  createParseError,
  type Expression,
  expectList,
  expectWord,
  getHead,
  type List,
  parseExpression,
  type SourceLocation,
  type Word,
} from './s-expression.js';

const MAX_BYTES = 2 ** 20;
const MAX_OBJECTS = 100;
const REQUIRED_SECTIONS = ['problem', ':fixtures', ':init', ':goal'];
const SECTIONS = [
  ...REQUIRED_SECTIONS,
  ':domain',
  ':requirements',
  ':language',
  ':regions',
  ':objects',
  ':obj_of_interest',
];
const ARGUMENT_COUNTS = new Map(
  Object.entries({ on: 2, in: 2, open: 1, close: 1, turnon: 1, turnoff: 1, up: 1 }),
);

/** By name. A region of an undeclared target is an error only if used: LIBERO's files have some. */
type Entities = Map<string, Entity | MjgymError>;

export function readProblem(file: string): Problem {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new MjgymError('INVALID_BDDL', `There is no BDDL file at ${file}.`);
  const start = { file, line: 1 };
  if (stats.size > MAX_BYTES)
    throw createParseError(start, `The file has ${stats.size} bytes; the limit is ${MAX_BYTES}.`);
  const text = readTextFile(file, 'INVALID_BDDL', { commentPattern: /;.*/g });
  return parseProblem(text, file);
}

export function parseProblem(text: string, file: string): Problem {
  const definition = parseExpression(text, file);
  if (getHead(definition) !== 'define')
    throw createParseError(definition, 'The file must start with "(define".');
  const sections = indexByHead(definition, 'section', SECTIONS);
  const missingSection = REQUIRED_SECTIONS.find((name) => !sections.has(name));
  if (missingSection)
    throw createParseError(definition, `The definition has no (${missingSection} ...) section.`);
  const getSection = (name: string) => sections.get(name) as List;
  const getSectionItems = (name: string) => sections.get(name)?.items.slice(1) ?? [];

  const arena = lookUpWord(ARENAS, 'problem', expectWord(getSingleItem(getSection('problem')), 'a name'));
  if (sections.has(':domain'))
    checkWord(['robosuite'], 'domain', expectWord(getSingleItem(getSection(':domain')), 'a name'));

  const entities: Entities = new Map();
  const surfaces: string[] = [];
  const objects = [
    ...readObjects(getSectionItems(':objects'), 'object', arena, surfaces),
    ...readObjects(getSectionItems(':fixtures'), 'fixture', arena, surfaces),
  ];
  if (objects.length > MAX_OBJECTS)
    throw createParseError(objects[MAX_OBJECTS], `A scene has at most ${MAX_OBJECTS} objects and fixtures.`);
  for (const object of objects) declareEntity(entities, object, object.name, object);
  const surfaceRegions = getSectionItems(':regions').flatMap((region) =>
    readRegion(region, entities, surfaces, objects),
  );
  for (const item of getSectionItems(':obj_of_interest')) resolveEntity(entities, item);

  const initialFacts = getSectionItems(':init').map((item) => readFact(item, entities));
  const upFact = initialFacts.find((fact) => fact.predicate === 'up');
  if (upFact) throw createParseError(upFact, 'Up can only be a goal. Place objects with On or In.');
  const goal = expectList(getSingleItem(getSection(':goal')), 'a goal, such as (And (On a b))');
  const conditions = getHead(goal) === 'and' ? goal.items.slice(1) : [goal];
  if (conditions.length === 0) throw createParseError(goal, 'The goal is empty.');

  return {
    arena,
    language: getSectionItems(':language').map(formatExpression).join(' '),
    objects,
    surfaceRegions: surfaceRegions,
    initialJointFacts: initialFacts.flatMap((fact) =>
      'target' in fact || fact.predicate === 'up' ? [] : [fact],
    ),
    placements: sortInSamplingOrder(
      initialFacts.filter((fact) => 'target' in fact),
      objects,
    ),
    goal: conditions.map((item) => readFact(item, entities)),
  };
}

function formatExpression(item: Expression): string {
  return 'text' in item ? item.text : `(${item.items.map(formatExpression).join(' ')})`;
}

function createUnknownWordError(kind: string, word: Word, validNames: Iterable<string>): MjgymError {
  return createParseError(word, createUnknownNameError(kind, word.text, validNames).message);
}

function checkWord(validNames: string[], kind: string, word: Word): string {
  if (!validNames.includes(word.text)) throw createUnknownWordError(kind, word, validNames);
  return word.text;
}

function lookUpWord<T>(validNames: ReadonlyMap<string, T>, kind: string, word: Word): T {
  if (!validNames.has(word.text)) throw createUnknownWordError(kind, word, validNames.keys());
  return validNames.get(word.text) as T;
}

function getFirstWord(list: List, expected: string): Word {
  if (list.items.length === 0) throw createParseError(list, `Expected ${expected}; got "()".`);
  return expectWord(list.items[0], expected);
}

/** The single item after a list's first word. */
function getSingleItem(list: List): Expression {
  if (list.items.length === 2) return list.items[1];
  throw createParseError(list, `(${getHead(list)} ...) takes one item; got ${list.items.length - 1}.`);
}

/** The lists after the first word of `parent`, indexed by their first words. */
function indexByHead(parent: List, kind: string, validNames: string[]): Map<string, List> {
  const lists = new Map<string, List>();
  for (const item of parent.items.slice(1)) {
    const list = expectList(item, `a ${kind} in parentheses`);
    const name = checkWord(validNames, kind, getFirstWord(list, `a ${kind}'s name`));
    if (lists.has(name))
      throw createParseError(list, `${name} was already given on line ${lists.get(name)?.line}.`);
    lists.set(name, list);
  }
  return lists;
}

function declareEntity(
  entities: Entities,
  index: SourceLocation,
  name: string,
  entity: Entity | MjgymError,
): void {
  if (entities.has(name)) throw createParseError(index, `${name} is declared twice.`);
  entities.set(name, entity);
}

function resolveEntity(entities: Entities, item: Expression): Entity {
  const entity = lookUpWord(entities, 'object, fixture or region', expectWord(item, 'a name'));
  if (entity instanceof Error) throw entity;
  return entity;
}

/** Reads `a b - category ...`. Names of the arena's surface are appended to `surfaces`. */
function readObjects(
  items: Expression[],
  kind: SceneObject['kind'],
  arena: Arena,
  surfaces: string[],
): SceneObject[] {
  const words = items.map((item) => expectWord(item, `the name of a ${kind}`));
  const objects: SceneObject[] = [];
  let first = 0;
  for (const [index, dash] of words.entries()) {
    if (dash.text !== '-') continue;
    const names = words.slice(first, index);
    const type = words[index + 1];
    if (!type || names.length === 0) throw createParseError(dash, 'Write names, then "-", then their type.');
    first = index + 2;
    if (kind === 'fixture' && type.text === arena.surface) surfaces.push(...names.map(({ text }) => text));
    else if (!CATEGORIES.has(type.text))
      throw createUnknownWordError(`${kind} type`, type, [arena.surface, ...CATEGORIES.keys()]);
    else {
      const category = lookUpWord(CATEGORIES, 'type', type);
      for (const { file, line, text } of names) objects.push({ file, line, kind, name: text, category });
    }
  }
  if (first < words.length)
    throw createParseError(words[first], `${words[first].text} has no type: write "name - type".`);
  return objects;
}

// A decimal, or a multiple or fraction of pi.
const NUMBER =
  /^([+-]?)(?:((?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)|(?:([\d.]+)\*)?(?:np\.)?pi(?:\/([\d.]+))?)$/;

function readNumbers(item: Expression, names: string): number[] {
  const list = expectList(item, `(${names})`);
  if (list.items.length !== names.split(' ').length)
    throw createParseError(list, `Expected (${names}); got ${formatExpression(list).slice(0, 80)}.`);
  return list.items.map((entry) => {
    const { text } = expectWord(entry, 'a number');
    const [, sign, decimal, factor = 1, divisor = 1] = NUMBER.exec(text) ?? [];
    const size = decimal ? Number(decimal) : (Number(factor) * Math.PI) / Number(divisor);
    if (sign === undefined || !Number.isFinite(size))
      throw createParseError(entry, `"${text}" is not a number, such as -0.25 or pi/2.`);
    return sign === '-' ? -size : size;
  });
}

/** Declares a region, and returns it if it lies on the arena's surface. */
function readRegion(
  item: Expression,
  entities: Entities,
  surfaces: string[],
  objects: SceneObject[],
): SurfaceRegion[] {
  const region = expectList(item, 'a region in parentheses');
  const { file, line, text } = getFirstWord(region, "a region's name");
  const attributes = indexByHead(region, 'region attribute', [
    ':target',
    ':ranges',
    ':yaw_rotation',
    ':rgba',
  ]);
  const getAttribute = (name: string) =>
    attributes.has(name) ? getSingleItem(attributes.get(name) as List) : undefined;
  const getAttributeRows = (name: string) =>
    expectList(getAttribute(name) ?? { file, line, items: [] }, 'a list of lists').items;

  const targetItem = getAttribute(':target');
  if (!targetItem) throw createParseError(region, `The region ${text} has no (:target ...).`);
  const target = expectWord(targetItem, 'a name');
  const name = `${target.text}_${text}`;
  if (!surfaces.includes(target.text)) {
    const owner = objects.find((object) => object.name === target.text);
    const listTargets = () => [...surfaces, ...objects.map((object) => object.name)];
    declareEntity(
      entities,
      region,
      name,
      owner
        ? { file, line, kind: 'site', name, owner }
        : createUnknownWordError('target', target, listTargets()),
    );
    return [];
  }

  const rectangles = getAttributeRows(':ranges').map((row) => {
    const [left, near, right, far] = readNumbers(row, 'xmin ymin xmax ymax');
    if (left >= right || near >= far)
      throw createParseError(row, 'A range is (xmin ymin xmax ymax), each min below its max.');
    return { x: [left, right], y: [near, far] } as const;
  });
  if (rectangles.length === 0)
    throw createParseError(region, `The region ${text} needs (:ranges ((xmin ymin xmax ymax))).`);
  const yaw = getAttributeRows(':yaw_rotation')
    .map((row) => readNumbers(row, 'min max'))
    .at(-1) ?? [0];
  const color = getAttribute(':rgba');
  const rgba = color ? readNumbers(color, 'red green blue alpha') : [0, 0, 1, 0];
  const surfaceRegion: SurfaceRegion = {
    file,
    line,
    kind: 'surfaceRegion',
    name,
    rectangles,
    yaw: [Math.min(...yaw), Math.max(...yaw)],
    rgba,
  };
  declareEntity(entities, region, name, surfaceRegion);
  return [surfaceRegion];
}

function readFact(item: Expression, entities: Entities): Fact {
  const list = expectList(item, 'a predicate, such as (On a b)');
  const word = getFirstWord(list, "a predicate's name");
  const count = lookUpWord(ARGUMENT_COUNTS, 'predicate', word);
  const { file, line, text: predicate } = word;
  const entityArguments = list.items.slice(1).map((entry) => resolveEntity(entities, entry));
  if (entityArguments.length !== count)
    throw createParseError(
      list,
      `${predicate} takes ${count === 1 ? 'one name' : 'two names'}; got ${entityArguments.length}.`,
    );
  const [subject, target] = entityArguments;

  if (predicate === 'up') return { file, line, predicate, subject };
  if (predicate === 'on' || predicate === 'in') {
    if (!('category' in subject))
      throw createParseError(list, `${subject.name} is a region; the object comes first.`);
    if (predicate === 'in' && 'category' in target)
      throw createParseError(list, `In needs a region of ${target.name}, not the object itself.`);
    return { file, line, predicate, subject, target };
  }
  const state = predicate as JointState;
  const rule = subject.kind !== 'surfaceRegion' && getOwner(subject).category.jointRules?.[state];
  if (!rule) throw createParseError(list, `${subject.name} cannot ${state.replace('turn', 'turn ')}.`);
  return { file, line, predicate: state, subject, rule };
}

/** LIBERO samples surface regions first, then tops of sites, then their interiors, then stacked objects. */
function sortInSamplingOrder(relations: Relation[], objects: SceneObject[]): Relation[] {
  const getRank = ({ predicate, target }: Relation) =>
    target.kind === 'surfaceRegion' ? 0 : target.kind !== 'site' ? 3 : predicate === 'on' ? 1 : 2;
  const ordered = relations.toSorted((a, b) => getRank(a) - getRank(b));
  const placed = new Set<SceneObject>();
  for (const relation of ordered) {
    const { subject, target, predicate } = relation;
    const createPlacementError = (reason: string) =>
      createParseError(relation, `Cannot place ${subject.name}: ${reason}.`);
    if (placed.has(subject)) throw createPlacementError('another line places it too');
    if (target.kind === 'surfaceRegion') {
      if (predicate === 'in') throw createPlacementError('use On for a region of the table or floor');
    } else if (subject.kind === 'fixture')
      throw createPlacementError('a fixture stands on a region of the table or floor');
    else if (target.kind === 'fixture') throw createPlacementError(`name a region of ${target.name}`);
    else if (!placed.has(getOwner(target)))
      throw createPlacementError(`${getOwner(target).name} must be placed first`);
    placed.add(subject);
  }
  const unplaced = objects.find((object) => !placed.has(object));
  if (unplaced)
    throw createParseError(
      unplaced,
      `${unplaced.name} has no placement: add (On ${unplaced.name} ...) to :init.`,
    );
  return ordered;
}
