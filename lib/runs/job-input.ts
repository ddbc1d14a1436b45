import { usesOf } from "../definition/expression.ts";
import type { Step } from "../definition/pipeline.ts";
import { expressionsOf } from "../definition/references.ts";
import type { RunVariable } from "../definition/references.ts";
import { includes } from "../definition/step-set.ts";
import { Origins } from "../flow/documents.ts";
import type { Origin } from "../flow/documents.ts";
import type { JobRequest } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { Documents } from "./documents.ts";
import { flowOf } from "./run-item.ts";
import type { Run } from "./run-item.ts";

export type JobInput = Pick<JobRequest, "input" | "variables">;

/** What a step's job reads. It sees the run as it was when the step started, so every attempt reads the same. */
export function inputOfStep(services: Services, run: Run, step: Step, decidedAfter: number): Promise<JobInput> {
  const origins = new Origins(run.pipeline, flowOf(run, decidedAfter).states);
  const expressions = expressionsOf(step, step.with).map(({ text }) => text);
  return load(
    services,
    run,
    origins.inputOf(step),
    variablesOf(run, origins, expressions, () => run.pipeline.steps.filter((other) => includes(step.ancestors, other))),
  );
}

/** What the pipeline's `output` expression reads. */
export function inputOfOutput(services: Services, run: Run, expression: string): Promise<JobInput> {
  const origins = new Origins(run.pipeline, flowOf(run).states);
  return load(
    services,
    run,
    origins.ofLastSteps(),
    variablesOf(run, origins, [expression], () => run.pipeline.steps),
  );
}

async function load(services: Services, run: Run, input: Origin, variables: Origin): Promise<JobInput> {
  const documents = await Documents.of(services, run, [input, variables]);
  return {
    input: await documents.text(input, "The input"),
    variables: await documents.text(variables, "What $steps holds"),
  };
}

/** `$steps` holds only the outputs that the expressions can read, so that no other is loaded. */
function variablesOf(
  { item }: Run,
  origins: Origins,
  expressions: readonly string[],
  visible: () => readonly Step[],
): Origin {
  const paths = expressions.flatMap(usesOf).flatMap(({ variable, fields }) => (variable === "steps" ? [fields] : []));
  const steps = (paths.length > 0 ? visible() : []).flatMap((step) => {
    const reading = paths.filter(([id = step.id]) => id === step.id);
    return reading.length > 0 ? [{ step, withOutput: reading.some(([, field]) => field !== "status") }] : [];
  });
  const { id, pipeline, version } = item;
  const [logicalTime, startedAt] = [item.logicalTime, item.startedAt].map((time) => new Date(time).toISOString()) as [
    string,
    string,
  ];
  const about: RunVariable = { id, pipeline, version, logicalTime, startedAt };
  const parts: [string, Origin][] = [
    ["params", { from: "value", value: {} }],
    ["run", { from: "value", value: about }],
    ["steps", origins.stepsVariable(steps)],
  ];
  return { from: "parts", parts: new Map(parts) };
}
