// Classifies arrays by whether JavaScript may write them. A wrong index or size can crash the engine; a float
// cannot.

/** Large and constant: one copy serves all clones of a model. */
const SHARED_ARRAY_PATTERN =
  /^(mesh_|bvh_|oct_|tex_data|hfield_data|skin_(vert$|texcoord$|face$|bone)|names|paths)/;

/** Integers that are only ever compared or masked. */
const PLAIN_INTEGERS = /_(contype|conaffinity|group|priority)$/;

/** Floats and flags that hold indices, or that select which arrays exist. */
const STRUCTURAL =
  /^(wrap_prm|body_simple|flex_(rigid|centered|ipc|cellempty|cagediag)|flexedge_rigid|flex_hessian_valid|history)$/;

const VALUE_TYPES = new Set(['mjtNum', 'float', 'mjtByte', 'mjtBool']);

/** 'Live' (a view), 'Copy', or 'Shared' (a copy too), for an array of mjModel or mjData. */
export function getAccessMode(struct, field, api) {
  if (struct === 'mjModel' && SHARED_ARRAY_PATTERN.test(field.name)) return 'Shared';
  if (STRUCTURAL.test(field.name) || (struct === 'mjData' && !isBuffered(field, api))) return 'Copy';
  return VALUE_TYPES.has(field.type) || PLAIN_INTEGERS.test(field.name) ? 'Live' : 'Copy';
}

/** In mjData, the arrays from `contact` on are in the arena, and fixed-size ones in the struct itself. */
function isBuffered(field, api) {
  const fields = api.structs.mjData;
  return field.pointer === 1 && fields.indexOf(field) < fields.findIndex(({ name }) => name === 'contact');
}

export const isArray = (field) => (field.pointer === 1 && field.type !== 'void') || field.count !== undefined;
