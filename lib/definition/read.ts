import * as z from "zod";
import { linkSteps } from "./graph.ts";
import { LIMITS } from "./limits.ts";
import type { Pipeline } from "./pipeline.ts";
import { refuse } from "./problems.ts";
import type { Finding } from "./problems.ts";
import { checkExpression, expressionsOf } from "./references.ts";
import { pipelineFields } from "./schema.ts";
import type { JobSpec, PipelineFields } from "./schema.ts";
import { checkFields, parse } from "./shape.ts";
import { tooLarge } from "./source.ts";
import type { Source } from "./source.ts";
import { readSteps } from "./steps.ts";

const root = z.record(z.string(), z.unknown(), {
  error: "This is not a pipeline definition.\nWrite a mapping with `name`, `island` and `steps`.",
});

/** The caller's own checks, whose findings are reported together with the rest. */
export type ExtraChecks = (fields: Partial<PipelineFields>) => Finding[];

/** Throws InvalidInput, with every problem, unless the source is a valid definition. */
export function readPipeline(source: Source, jobs: readonly JobSpec[], extraChecks?: ExtraChecks): Pipeline {
  const written = parse(root, source);
  if (new TextEncoder().encode(JSON.stringify(written)).length > LIMITS.definitionBytes) {
    throw tooLarge(LIMITS.definitionBytes, "As JSON, the definition");
  }
  const findings: Finding[] = [];
  const fields = checkFields(pipelineFields, written, ["steps"], [], findings);
  findings.push(...(extraChecks?.(fields) ?? []));
  const unlinked = readSteps(written.steps, jobs, findings);
  const graph = linkSteps(unlinked, findings);

  for (const { step, written } of unlinked) {
    for (const { text, path } of expressionsOf(step, written.with))
      checkExpression(text, path, step, graph.byId, findings);
  }
  if (fields.output) checkExpression(fields.output, ["output"], undefined, graph.byId, findings);

  if (findings.length > 0) refuse(findings.slice(0, LIMITS.problems), source.locate);
  return { ...(fields as PipelineFields), ...graph };
}
