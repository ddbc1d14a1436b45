import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { refuse } from "../../base/problems.ts";
import type { Finding } from "../../base/problems.ts";
import type { CatalogJobs } from "./catalog-job.ts";
import { CHILD_SPECS } from "./children.ts";
import { linkSteps } from "./graph.ts";
import type { JobSpec } from "./job-spec.ts";
import {
  checkDefaults,
  checkJobParams,
  checkStepTemplates,
  namesIn,
  settledJobParams,
} from "./params/check-templates.ts";
import { withTypedParams } from "./params/params.ts";
import type { Params } from "./params/params.ts";
import type { Pipeline, Step } from "./pipeline.ts";
import { checkExpression, checkListParams, expressionsOf } from "./references.ts";
import { pipelineFields } from "./schema.ts";
import type { PipelineFields } from "./schema.ts";
import { checkFields, convert, parse } from "./shape.ts";
import { tooLarge } from "./source.ts";
import type { Source } from "./source.ts";
import { readSteps } from "./steps.ts";
import type { UnlinkedStep } from "./steps.ts";

const root = z.record(z.string(), z.unknown(), {
  error: "This is not a pipeline definition.\nWrite a mapping with `name`, `island` and `steps`.",
});

/** The caller's own checks of what could be read. Their findings are reported together with the rest. */
export type ExtraChecks = (fields: Partial<PipelineFields>, steps: readonly Step[]) => Finding[];

/** The top of a definition, with its parameters as they were typed. */
export function readWritten(
  mapping: z.ZodType<Record<string, unknown>>,
  source: Source,
): { written: Record<string, unknown>; json: string } {
  const written = parse(mapping, { ...source, value: withTypedParams(source) });
  const json = JSON.stringify(written);
  if (new TextEncoder().encode(json).length > LIMITS.definitionBytes)
    throw tooLarge(LIMITS.definitionBytes, "As JSON, the definition");
  return { written, json };
}

/** Checks the parameters and steps that each step's templates and expressions use. */
export function checkUses(
  steps: readonly UnlinkedStep[],
  byId: Pipeline["byId"],
  declared: readonly string[],
  findings: Finding[],
): void {
  for (const { step, written } of steps) {
    const below = [...declared, ...settledJobParams(step, declared)];
    checkStepTemplates(step, written, below, findings);
    for (const { own, ...expression } of expressionsOf(step, written)) {
      checkExpression(expression, { step, byId, params: [...new Set([...below, ...own])] }, findings);
    }
    checkListParams(step, findings);
    checkJobParams(step, [...declared, ...namesIn(written.params)], findings);
  }
}

export function checkUnattended(fields: Partial<PipelineFields>, findings: Finding[], variables: Params = {}): void {
  for (const name of Object.keys(fields.params ?? {}).filter(
    (each) =>
      (fields.schedule ?? fields.on?.length) && fields.params?.[each] === null && !Object.hasOwn(variables, each),
  )) {
    findings.push({
      code: "missing-parameter",
      path: ["params", name],
      message: "A schedule or an event cannot give a required parameter.",
      remedy: "Give it a default, or a value in the environment's `variables`.",
    });
  }
}

/** Throws InvalidInput, with every problem, unless the source is a valid definition. */
export function readPipeline(
  source: Source,
  jobs: readonly JobSpec[],
  extraChecks?: ExtraChecks,
  catalog?: CatalogJobs,
  variables?: Params,
): Pipeline {
  const { written, json } = readWritten(root, source);
  const findings: Finding[] = [];
  const fields = checkFields(pipelineFields, written, ["steps"], [], findings);
  const unlinked = readSteps(written.steps, [...jobs, ...CHILD_SPECS], findings, { catalog, pinned: fields.pinned });
  const { steps, sorted, byId } = linkSteps(unlinked, findings);
  findings.push(...(extraChecks?.(fields, steps) ?? []));

  const declared = namesIn(written.params);
  checkDefaults(written.params, findings);
  checkUnattended(fields, findings, variables);
  checkUses(unlinked, byId, declared, findings);
  if (fields.output) checkExpression({ text: fields.output, path: ["output"] }, { byId, params: declared }, findings);

  if (findings.length > 0) refuse(findings.slice(0, LIMITS.problems), source.locate);
  return { ...(fields as PipelineFields), json, steps, sorted, byId };
}

/** For a definition that was valid when it was stored. It is not judged again, so a stricter release still reads it. */
export function readStored(definition: object, jobs: readonly JobSpec[], catalog?: CatalogJobs): Pipeline {
  const written = definition as Record<string, unknown>;
  const fields = checkFields(pipelineFields, written, ["steps"], [], [], convert) as PipelineFields;
  const graph = linkSteps(
    readSteps(written.steps, [...jobs, ...CHILD_SPECS], [], { catalog, pinned: fields.pinned, isStored: true }),
    [],
  );
  return { ...fields, json: JSON.stringify(written), ...graph };
}
