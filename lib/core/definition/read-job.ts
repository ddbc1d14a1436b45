import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { refuse } from "../../base/problems.ts";
import type { Finding } from "../../base/problems.ts";
import { GIVEN_TO_STEPS, jobFields, stepPartOf } from "./catalog-job.ts";
import type { JobDefinition, JobFields } from "./catalog-job.ts";
import { linkSteps } from "./graph.ts";
import type { JobSpec } from "./job-spec.ts";
import { checkDefaults, namesIn } from "./params/check-templates.ts";
import { checkUses, readWritten } from "./read.ts";
import { BLOCK } from "./schema.ts";
import { checkFields } from "./shape.ts";
import type { Source } from "./source.ts";
import { readSteps } from "./steps.ts";

const root = z.record(z.string(), z.unknown(), {
  error: "This is not a job.\nWrite a mapping with `name`, `island`, `module` and `type`.",
});

/** Throws InvalidInput, with every problem, unless the source is a valid job. It is checked as a step with no others. */
export function readJob(
  source: Source,
  types: readonly JobSpec[],
  extraChecks?: (fields: Partial<JobFields>) => Finding[],
): JobDefinition {
  const { written } = readWritten(root, source);
  const findings: Finding[] = [];
  const fields = checkFields(jobFields, written, GIVEN_TO_STEPS, [], findings);
  findings.push(...(extraChecks?.(fields) ?? []));
  checkDefaults(written.params, findings);

  const inStep: Finding[] = [];
  if (written.type === BLOCK) {
    const remedy = "Make a job of each of its members.";
    findings.push({ code: "unknown-type", path: ["type"], message: "A block cannot be a job.", remedy });
  } else {
    const unlinked = readSteps([{ id: "job", ...stepPartOf(written) }], types, inStep, { pinned: fields.pinned });
    checkUses(unlinked, linkSteps(unlinked, inStep).byId, namesIn(written.params), inStep);
  }
  findings.push(...inStep.map((finding) => ({ ...finding, path: finding.path.slice(2) })));
  if (findings.length > 0) refuse(findings.slice(0, LIMITS.problems), source.locate);
  return { ...written, ...fields } as JobDefinition;
}
