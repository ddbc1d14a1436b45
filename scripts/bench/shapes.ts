import type { TestCase } from "../../lib/testing/case-file.ts";

export type Definition = Record<string, unknown> & { steps: { id: string; needs?: string[] }[] };

/** For each shape, the indexes that a step needs. */
export const SHAPES = {
  chain: (i: number): number[] => [i - 1],
  fan: (i: number): number[] => (i ? [0] : []),
  lattice: (i: number): number[] => [i - 10, i - 11],
};

/** Its ids have 20 characters. */
export function pipelineOf(shape: keyof typeof SHAPES, count: number, step: object, more: object = {}): Definition {
  const id = (i: number): string => `step-${String(i).padStart(15, "0")}`;
  const needsOf = (i: number): string[] =>
    SHAPES[shape](i)
      .filter((other) => other >= 0)
      .map(id);
  return {
    name: "bench",
    island: "bench",
    ...more,
    steps: Array.from({ length: count }, (_, i) => ({ id: id(i), needs: needsOf(i), ...step })),
  };
}

export const LAMBDA = { type: "lambda", with: { function: "job" } };

/** A case in which every step has the same mock. */
export function caseOf(pipeline: Definition, mock: NonNullable<TestCase["mocks"]>[string] = [{}]): TestCase {
  const mocks = Object.fromEntries(pipeline.steps.map(({ id }) => [id, mock]));
  return { name: "bench", pipeline, mocks, source: { file: "bench", value: undefined } };
}
