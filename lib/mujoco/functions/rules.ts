// The constraints that C signatures do not express: each array's length and each index's range. Without a
// rule, an array has `n` items and an integer must be non-negative.
import { createInvalidArgumentError, INT_MAX } from '../../common/errors.js';
import { CORE } from '../core.js';
import type { Data } from '../data.js';
import type { Model } from '../model.js';
import { type SpecElement, wrapElement } from '../spec/element.js';
import { ELEMENT_REF } from '../spec/tree.js';
import { callUnchecked } from './signatures.js';

/** An array's length, or an integer's lowest and highest value. */
export type Rule = number | readonly [low: number, high: number];

/** The call's arguments by name. Integers are validated before a rule is evaluated; arrays are not. */
type Arguments = Record<string, number>;
type Rules = (args: Arguments, model: Model, data: Data) => Record<string, Rule>;

const indexBelow = (count: number): Rule => [0, count - 1];
const indexOrNone = (count: number): Rule => [-1, count - 1];
const ANY: Rule = [-INT_MAX, INT_MAX];
const GEOM_GROUPS = 6;

const createJacobianRules: Rules = (_, { nv, nbody, ngeom, nsite }) => ({
  jacp: 3 * nv,
  jacr: 3 * nv,
  jacPoint: 3 * nv,
  jacAxis: 3 * nv,
  mat: 3 * nv,
  body: indexBelow(nbody),
  geom: indexBelow(ngeom),
  site: indexBelow(nsite),
});
const createDofVectorsRules: Rules = (_, { nv }) => ({ res: nv, vec: nv, result: nv });
const createPositionsRules: Rules = (_, { nq, nv }) => ({ qpos: nq, qpos1: nq, qpos2: nq, qvel: nv });
const solveRules: Rules = ({ n }, { nv }) => ({ x: n * nv, y: n * nv, sqrtInvD: nv });
const createMatrixRules: Rules = ({ nr, nc }) => ({ res: nr * nc, mat: nr * nc });
const createSquareRules: Rules = ({ n }) => ({ mat: n * n });
const createPyramidRules: Rules = ({ dim }) => ({
  dim: [2, 6],
  pyramid: 2 * (dim - 1),
  force: dim,
  mu: dim - 1,
});
const createGeomRayRules: Rules = (_, { ngeom }) => ({ geomid: indexBelow(ngeom) });
const createFlexRayRules: Rules = (_, { nflex }) => ({ flexid: indexBelow(nflex), pnt: 3, vec: 3 });

const getStateSize = (model: Model, signature: number) =>
  callUnchecked(model[CORE].engine, 'mj_stateSize', model[CORE].getHandle(), signature) as number;
const createStateRules: Rules = ({ sig, spec }, model) => ({ state: getStateSize(model, sig ?? spec) });

const createObjectMotionRules: Rules = ({ objtype }, { enums: { mjtObj }, nbody, ngeom, nsite, ncam }) => {
  const counts = {
    [mjtObj.mjOBJ_BODY]: nbody,
    [mjtObj.mjOBJ_XBODY]: nbody,
    [mjtObj.mjOBJ_GEOM]: ngeom,
    [mjtObj.mjOBJ_SITE]: nsite,
    [mjtObj.mjOBJ_CAMERA]: ncam,
  };
  if (!(objtype in counts))
    throw createInvalidArgumentError(
      'objtype',
      'a body, xbody, geom, site or camera of model.enums.mjtObj',
      objtype,
    );
  return { objid: indexBelow(counts[objtype]) };
};

const createBandRules =
  (lengths: (args: Arguments, packed: number) => Record<string, Rule>): Rules =>
  (args) => {
    const { ntotal, nband, ndense } = args;
    const packed = (ntotal - ndense) * nband + ndense * ntotal;
    return {
      ndense: [0, ntotal],
      nband: [ndense < ntotal ? 1 : 0, ntotal],
      mat: packed,
      ...lengths(args, packed),
    };
  };

/** A compressed sparse row matrix, whose rows must lie within its values and columns. */
function checkSparseMatrix(args: Arguments, rows: number, columns = INT_MAX): Record<string, Rule> {
  const { rownnz, rowadr, colind } = args as unknown as Record<string, ArrayLike<number> | undefined>;
  const values = colind?.length ?? 0;
  for (let row = 0; row < Math.min(rows, rownnz?.length ?? 0, rowadr?.length ?? 0); row++) {
    const [start, count] = [rowadr?.[row] as number, rownnz?.[row] as number];
    if (!(start >= 0 && count >= 0 && start + count <= values))
      throw createInvalidArgumentError(`Sparse row ${row}`, `within ${values} values`, { start, count });
  }
  checkIndices('colind', colind, columns);
  return { rownnz: rows, rowadr: rows, colind: values, mat: values };
}

function checkIndices(name: string, indices: unknown, count: number): void {
  const isInside = (index: number) => index >= 0 && index < count;
  if (!Array.prototype.every.call(indices ?? [], isInside))
    throw createInvalidArgumentError(name, `indices below ${count}`, indices);
}

const countActuators = (model: Model) => model.nactuator ?? model.nu;
const countControls = (model: Model, id: number) => model.actuator_ctrlnum?.[id] ?? 1;

export const RULES: Record<string, Rules | undefined> = {
  mj_jac: createJacobianRules,
  mj_jacBody: createJacobianRules,
  mj_jacBodyCom: createJacobianRules,
  mj_jacSubtreeCom: createJacobianRules,
  mj_jacGeom: createJacobianRules,
  mj_jacSite: createJacobianRules,
  mj_jacPointAxis: createJacobianRules,
  mj_jacDot: createJacobianRules,
  mj_angmomMat: createJacobianRules,

  mj_solveM: solveRules,
  mj_solveM2: solveRules,
  mj_rne: createDofVectorsRules,
  mj_mulM: createDofVectorsRules,
  mj_mulM2: createDofVectorsRules,
  mj_fullM: (_, { nv, nM }) => ({ dst: nv * nv, M: nM }),
  // Dense only: the engine cannot check a caller's sparsity pattern.
  mj_addM: ({ rownnz, rowadr, colind }, { nv }) => {
    if (rownnz ?? rowadr ?? colind)
      throw createInvalidArgumentError("mj_addM's rownnz, rowadr and colind", 'null', rownnz);
    return { dst: nv * nv, rownnz: 0, rowadr: 0, colind: 0 };
  },
  mj_mulJacVec: (_, { nv }, { nefc }) => ({ res: nefc, vec: nv }),
  mj_mulJacTVec: (_, { nv }, { nefc }) => ({ res: nv, vec: nefc }),
  mj_constraintUpdate: (_, __, { nefc }) => ({ jar: nefc }),
  mj_applyFT: (_, { nv, nbody }) => ({ body: indexBelow(nbody), qfrc_target: nv }),
  mj_objectVelocity: createObjectMotionRules,
  mj_objectAcceleration: createObjectMotionRules,
  mj_geomDistance: (_, { ngeom }) => ({ geom1: indexBelow(ngeom), geom2: indexBelow(ngeom) }),
  mj_maxContact: (_, { ngeom }) => ({ g1: indexBelow(ngeom), g2: indexBelow(ngeom), has_margin: [-1, 1] }),
  mj_insideSite: (_, { nsite }) => ({ siteid: indexBelow(nsite) }),
  mj_contactForce: (_, __, { ncon }) => ({ id: indexBelow(ncon) }),
  mj_addContact: ({ con }, { ngeom }) => {
    const { geom, flex, dim, efc_address } = (con ?? {}) as unknown as Partial<Data['contact'][0]>;
    checkIndices('con.geom', geom ?? [-1], ngeom);
    const isPlain = flex?.length === 2 && flex[0] === -1 && flex[1] === -1 && efc_address === -1;
    if (!isPlain || ![1, 3, 4, 6].includes(dim as number))
      throw createInvalidArgumentError(
        'con',
        'between geoms, with flex [-1, -1], efc_address -1 and dim 1, 3, 4 or 6',
        con,
      );
    return {};
  },
  mj_differentiatePos: createPositionsRules,
  mj_integratePos: createPositionsRules,
  mj_normalizeQuat: createPositionsRules,
  mj_local2Global: (_, { nbody }) => ({ body: indexBelow(nbody) }),
  mj_forwardSkip: () => ({ skipstage: [0, 3] }),
  mj_inverseSkip: () => ({ skipstage: [0, 3] }),
  mj_RungeKutta: () => ({ N: [4, 4] }),

  mj_getState: createStateRules,
  mj_setState: createStateRules,
  mj_extractState: ({ srcsig, dstsig }, model) => ({
    src: getStateSize(model, srcsig),
    dst: getStateSize(model, dstsig),
  }),
  mj_setKeyframe: (_, { nkey }) => ({ k: indexBelow(nkey) }),
  mj_readCtrl: ({ id }, model) => ({
    id: indexBelow(countActuators(model)),
    result: countControls(model, id),
    interp: [-1, 2],
  }),
  mj_readSensor: ({ id }, model) => ({
    id: indexBelow(model.nsensor),
    result: model.sensor_dim[id],
    interp: [-1, 2],
  }),
  mj_initCtrlHistory: ({ id }, model) => {
    const samples = model.actuator_history?.[2 * id] ?? 0;
    return {
      id: indexBelow(countActuators(model)),
      times: samples,
      values: samples * countControls(model, id),
    };
  },
  mj_initSensorHistory: ({ id }, model) => {
    const samples = model.sensor_history?.[2 * id] ?? 0;
    return { id: indexBelow(model.nsensor), times: samples, values: samples * model.sensor_dim[id] };
  },
  mj_actuatorInputName: (_, model) => ({ id: indexBelow(countActuators(model)) }),
  mj_getPluginConfig: (_, { nplugin }) => ({ plugin_id: indexBelow(nplugin) }),
  mj_setLengthRange: ({ error_sz }, model) => ({ index: indexBelow(countActuators(model)), error: error_sz }),
  mj_printSchema: ({ buffer_sz, error_sz }) => ({ buffer: buffer_sz, error: error_sz }),
  mj_defaultSolRefImp: () => ({ solref: 2, solimp: 5 }),

  mj_ray: (_, { nbody }) => ({ geomgroup: GEOM_GROUPS, bodyexclude: indexOrNone(nbody) }),
  mj_multiRay: ({ nray }, { nbody }) => ({
    vec: 3 * nray,
    geomgroup: GEOM_GROUPS,
    bodyexclude: indexOrNone(nbody),
    geomid: nray,
    dist: nray,
    normal: 3 * nray,
  }),
  mj_rayHfield: createGeomRayRules,
  mj_rayMesh: createGeomRayRules,
  mj_rayFlex: createFlexRayRules,
  mju_rayFlex: createFlexRayRules,
  mju_raySkin: ({ nface, nvert, face }) => {
    checkIndices('face', face, nvert);
    return { face: 3 * nface, vert: 3 * nvert };
  },

  mjd_transitionFD: (_, { nv, na, nu, nsensordata }) => {
    const n = 2 * nv + na;
    return { A: n * n, B: n * nu, C: nsensordata * n, D: nsensordata * nu };
  },
  mjd_inverseFD: (_, { nv, nsensordata }, data) => {
    const [force, sensor] = [nv * nv, nv * nsensordata];
    const inertia = (data.M ?? data.qM)?.length ?? 0;
    return {
      DfDq: force,
      DfDv: force,
      DfDa: force,
      DsDq: sensor,
      DsDv: sensor,
      DsDa: sensor,
      DmDq: nv * inertia,
    };
  },

  mju_mulMatVec: ({ nr, nc }) => ({ res: nr, mat: nr * nc, vec: nc }),
  mju_mulMatTVec: ({ nr, nc }) => ({ res: nc, mat: nr * nc, vec: nr }),
  mju_normalize: () => ({ n: [1, INT_MAX] }),
  mju_mulVecMatVec: createSquareRules,
  mju_transpose: createMatrixRules,
  mju_printMat: createMatrixRules,
  mju_symmetrize: ({ n }) => ({ res: n * n, mat: n * n }),
  mju_eye: createSquareRules,
  mju_mulMatMat: ({ r1, c1, c2 }) => ({ res: r1 * c2, mat1: r1 * c1, mat2: c1 * c2 }),
  mju_mulMatMatT: ({ r1, c1, r2 }) => ({ res: r1 * r2, mat1: r1 * c1, mat2: r2 * c1 }),
  mju_mulMatTMat: ({ r1, c1, c2 }) => ({ res: c1 * c2, mat1: r1 * c1, mat2: r1 * c2 }),
  mju_sqrMatTD: ({ nr, nc }) => ({ res: nc * nc, mat: nr * nc, diag: nr }),
  mju_dense2sparse: ({ nr, nc, nnz }) => ({ res: nnz, mat: nr * nc, rownnz: nr, rowadr: nr, colind: nnz }),
  mju_sparse2dense: (args) => ({ res: args.nr * args.nc, ...checkSparseMatrix(args, args.nr, args.nc) }),
  mju_sym2dense: (args) => ({ res: args.n * args.n, ...checkSparseMatrix(args, args.n, args.n) }),
  mju_printMatSparse: (args) => checkSparseMatrix(args, args.nr),
  mju_cholFactor: createSquareRules,
  mju_cholSolve: createSquareRules,
  mju_cholUpdate: createSquareRules,
  mju_cholFactorBand: createBandRules(() => ({})),
  mju_cholSolveBand: createBandRules(({ ntotal }) => ({ res: ntotal, vec: ntotal })),
  mju_band2Dense: createBandRules(({ ntotal }) => ({ res: ntotal * ntotal })),
  mju_dense2Band: createBandRules(({ ntotal }, packed) => ({ res: packed, mat: ntotal * ntotal })),
  mju_bandMulMatVec: createBandRules(({ ntotal, nvec }) => ({ res: ntotal * nvec, vec: ntotal * nvec })),
  mju_boxQP: ({ n }) => ({ R: n * (n + 7), H: n * n }),
  mju_QP: ({ n, m }) => ({
    dual: n + m,
    active: n + m,
    work: n * n + (n + m) * (2 * n + m + 13),
    H: n * n,
    A: m * n,
    alower: m,
    aupper: m,
    threshold: n + m,
    compliance: n + m,
  }),
  mju_encodePyramid: createPyramidRules,
  mju_decodePyramid: createPyramidRules,
  mju_standardNormal: () => ({ num2: 1 }),
  mju_Halton: () => ({ base: [2, INT_MAX] }),
  mju_type2Str: () => ({ type: ANY }),

  mjs_setFrame: (args) => {
    const { dest, frame } = args as unknown as Record<string, SpecElement | null>;
    for (let ancestor = frame; ancestor; ) {
      if (ancestor === dest) throw createInvalidArgumentError('frame', 'outside dest', frame);
      const { tree } = ancestor[ELEMENT_REF];
      ancestor = wrapElement(
        tree,
        tree.call('mjs_getFrame', ancestor[ELEMENT_REF].getElementAddress()) as number | null,
        'mjsFrame',
      );
    }
    return {};
  },
  mjs_makeMesh: ({ nparams }) => ({ params: nparams }),
};
