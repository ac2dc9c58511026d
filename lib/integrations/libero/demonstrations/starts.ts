// Maps a file's demonstrations to the scene that is composed from its BDDL problem.
import type { Model } from '../../../mujoco/index.js';
import type { Problem } from '../problem.js';
import { getBodyName } from '../scene.js';
import { createDemonstrationError, type DemonstrationStart } from './header.js';

/** Throws unless every start's state has the layout of `model`, and its model has each of the problem's fixtures. */
export function checkStarts(
  path: string,
  starts: readonly DemonstrationStart[],
  problem: Problem,
  model: Model,
): void {
  const stateSize = 1 + model.nq + model.nv;
  const bodyNames = problem.objects.map(getBodyName);
  const fixtureNames = problem.objects.filter(({ kind }) => kind === 'fixture').map(getBodyName);
  for (const { name, state, bodyPoses } of starts) {
    const createError = (reason: string) => createDemonstrationError(path, `${name} ${reason}`);
    if (state.length !== stateSize)
      throw createError(
        `has states of ${state.length} values, but the scene of its BDDL problem has ${stateSize}`,
      );
    const missingFixture = fixtureNames.find((bodyName) => !Object.hasOwn(bodyPoses, bodyName));
    if (missingFixture) throw createError(`has no body ${missingFixture} in its model_file`);
    // Bodies that were renamed since the recording are not compared.
    const storedOrder = Object.keys(bodyPoses).filter((bodyName) => bodyNames.includes(bodyName));
    const sceneOrder = bodyNames.filter((bodyName) => storedOrder.includes(bodyName));
    if (storedOrder.join() !== sceneOrder.join())
      throw createError(
        `orders its bodies ${storedOrder.join(', ')}, but its BDDL problem orders them ${sceneOrder.join(', ')}`,
      );
  }
}
