import { getElementCount, type Tensor } from '../common/tensor.js';
import type { SlotStep, StepResult } from '../env/index.js';

function allocateBatch({ data, shape }: Tensor, rowCount: number): Tensor {
  const ArrayType = data.constructor as Float32ArrayConstructor;
  return { data: new ArrayType(rowCount * getElementCount(shape)), shape: [rowCount, ...shape] };
}

/** Stacks steps along a new first axis. Missing steps, images and metrics are zeros. One row is not copied. */
export function stackSteps(steps: readonly (SlotStep | undefined)[], task: readonly string[]): StepResult {
  const rowCount = steps.length;
  const failures: StepResult['failures'][number][] = [];
  const result: StepResult = {
    obs: {},
    reward: new Float32Array(rowCount),
    terminated: new Uint8Array(rowCount),
    truncated: new Uint8Array(rowCount),
    isSuccess: new Uint8Array(rowCount),
    elapsedSteps: new Int32Array(rowCount),
    task,
    metrics: {},
    failures,
  };
  const obs: Record<string, Tensor> = result.obs;
  for (const [index, step] of steps.entries()) {
    if (!step) continue;
    for (const key in step.obs) {
      const { data, shape } = step.obs[key];
      obs[key] ??= rowCount === 1 ? { data, shape: [1, ...shape] } : allocateBatch(step.obs[key], rowCount);
      if (rowCount > 1) obs[key].data.set(data, index * data.length);
    }
    for (const name in step.metrics) {
      result.metrics[name] ??= new Float32Array(rowCount);
      result.metrics[name][index] = step.metrics[name];
    }
    result.reward[index] = step.reward;
    result.terminated[index] = Number(step.terminated);
    result.truncated[index] = Number(step.truncated);
    result.isSuccess[index] = Number(step.isSuccess);
    result.elapsedSteps[index] = step.elapsedSteps;
    if (step.error) failures.push({ index, error: step.error });
  }
  return result;
}
