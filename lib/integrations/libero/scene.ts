// A problem's scene as MJCF text. The order of merging fixes the layout of the stored start states.
import { dirname, join } from 'node:path';
import { XMLSerializer } from '@xmldom/xmldom';
import { createUnknownNameError } from '../../common/errors.js';
import { getAssetPath } from '../../common/paths.js';
import { type Arena, TABLE_SIZE } from './arenas.js';
import {
  appendElement,
  getChildren,
  getDescendants,
  MjcfDocument,
  readNumbers,
  requireFile,
  setAttributes,
} from './mjcf-part.js';
import { composePanda } from './panda.js';
import type { Problem, SceneObject, Site, SurfaceRegion } from './problem.js';
import { createParseError } from './s-expression.js';

export const TIMESTEP = 0.002;
const REGION_HALF_HEIGHT = 0.007;
const LEG = { inset: 0.1, radius: 0.025 };

/** An object's extent from its origin, as its file declares it: for placement, not for collisions. */
export interface Extent {
  readonly bottom: number;
  readonly top: number;
  readonly radius: number;
}

export interface Scene {
  readonly xml: string;
  readonly extents: ReadonlyMap<SceneObject, Extent>;
  /** The arena's and the objects' MJCF files, and every mesh and texture. */
  readonly files: readonly string[];
}

export const getBodyName = (object: SceneObject) => `${object.name}_main`;

export function composeScene(problem: Problem, assets: string): Scene {
  const world = new MjcfDocument(getAssetPath('robosuite', 'base.xml'));
  setAttributes(world.getSection('option'), { timestep: TIMESTEP });
  // robosuite's limits reserve 1.2 GiB for every simulation. Only the pages in use take memory.
  world.root.removeChild(world.getSection('size'));
  appendElement(world.root, 'size', { memory: `${64 + 4 * problem.objects.length}M` });

  world.merge(composeArena(problem.arena, problem.surfaceRegions, assets));
  world.merge(composePanda(problem.arena.robot));
  const extents = new Map(problem.objects.map((object) => [object, addObject(world, object, assets)]));

  for (const fact of [...problem.initialJointFacts, ...problem.placements, ...problem.goal]) {
    for (const entity of [fact.subject, 'target' in fact ? fact.target : undefined]) {
      if (entity?.kind === 'site') checkSite(world, entity);
    }
  }
  const files = [
    ...[problem.arena, ...problem.objects.map(({ category }) => category)].map(({ file }) =>
      join(assets, file),
    ),
    ...getChildren(world.getSection('asset'))
      .flatMap((asset) => asset.getAttribute('file') || [])
      .map(requireFile),
  ];
  return { xml: new XMLSerializer().serializeToString(world.root), extents, files };
}

function composeArena(arena: Arena, surfaceRegions: readonly SurfaceRegion[], assets: string): MjcfDocument {
  const arenaDocument = new MjcfDocument(join(assets, arena.file));
  arenaDocument.setColliderColor([0.5, 0.5, 0, 1]);
  for (const [name, file] of Object.entries({ texplane: arena.floor, 'tex-wall': arena.wall })) {
    const texture = arenaDocument.getElement('texture', name);
    setAttributes(texture, { file: join(dirname(texture.getAttribute('file') as string), file) });
  }
  if (arena.tableFriction !== undefined) resizeTable(arenaDocument, arena.origin[2], arena.tableFriction);
  for (const [name, pose] of Object.entries(arena.cameras)) {
    setAttributes(
      arenaDocument.findElement('camera', name) ??
        appendElement(arenaDocument.getSection('worldbody'), 'camera', { name }),
      { ...pose },
    );
  }

  const surface = arenaDocument.getElement('body', arena.body);
  const [left, near, height] = arena.siteOrigin;
  for (const { name, rectangles, rgba } of surfaceRegions) {
    const [{ x, y }] = rectangles;
    const pos = [(x[1] + x[0]) / 2 + left, (y[1] + y[0]) / 2 + near, height];
    const size = [(x[1] - x[0]) / 2, (y[1] - y[0]) / 2, REGION_HALF_HEIGHT];
    appendElement(surface, 'site', { name, type: 'box', pos, size, rgba });
  }
  return arenaDocument;
}

function resizeTable(arenaDocument: MjcfDocument, height: number, friction: number): void {
  const size = TABLE_SIZE.map((length) => length / 2);
  const center = height - size[2];
  setAttributes(arenaDocument.getElement('body', 'table'), { pos: [0, 0, center] });
  setAttributes(arenaDocument.getElement('geom', 'table_collision'), {
    size,
    friction: [friction, 0.005, 0.0001],
  });
  setAttributes(arenaDocument.getElement('geom', 'table_visual'), { size });
  setAttributes(arenaDocument.getElement('site', 'table_top'), { pos: [0, 0, size[2]] });
  const [x, y] = [size[0] - LEG.inset, size[1] - LEG.inset];
  for (const [index, corner] of [
    [x, y],
    [-x, y],
    [-x, -y],
    [x, -y],
  ].entries()) {
    setAttributes(arenaDocument.getElement('geom', `table_leg${index + 1}_visual`), {
      pos: [...corner, -center / 2],
      size: [LEG.radius, center / 2],
    });
  }
}

function addObject(world: MjcfDocument, object: SceneObject, assets: string): Extent {
  const document = new MjcfDocument(join(assets, object.category.file));
  const getSitePosition = (name: string) => readNumbers(document.getElement('site', name), 'pos');
  const extent = {
    bottom: getSitePosition('bottom_site')[2],
    top: getSitePosition('top_site')[2],
    radius: getSitePosition('horizontal_radius_site')[0],
  };

  const body = setAttributes(document.getElement('body', 'object'), { name: 'main' });
  for (const [index, geom] of getDescendants(body, 'geom').entries()) {
    if (Number(geom.getAttribute('group')) > 1) geom.parentNode?.removeChild(geom);
    else if (!geom.hasAttribute('name')) setAttributes(geom, { name: `g${index}` });
  }
  if (object.kind === 'object')
    appendElement(body, 'joint', { name: 'joint0', type: 'free', damping: 0.0005 });
  appendElement(body, 'site', { name: 'default_site', size: [0.002, 0.002, 0.002], rgba: [1, 0, 0, 0] });

  document.prefixNames(`${object.name}_`);
  world.mergeAssets(document);
  world.getSection('worldbody').appendChild(body);
  return extent;
}

function checkSite(world: MjcfDocument, site: Site): void {
  const { owner } = site;
  const boxes = getDescendants(world.getElement('body', getBodyName(owner)), 'site').filter(
    (candidate) => candidate.getAttribute('type') === 'box',
  );
  const removePrefix = (name: string | null) => name?.slice(owner.name.length + 1) ?? '';
  const validNames = boxes.map((box) => removePrefix(box.getAttribute('name')));
  if (!validNames.includes(removePrefix(site.name))) {
    throw createParseError(
      site,
      createUnknownNameError(`region of ${owner.name}`, removePrefix(site.name), validNames).message,
    );
  }
}
