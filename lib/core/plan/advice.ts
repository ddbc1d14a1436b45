import type { Warning } from "../../base/problems.ts";
import type { Child } from "../definition/children.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import { Possibilities } from "../flow/possibilities.ts";
import { warningsOf } from "../flow/warnings.ts";
import { ignoredVerdicts } from "./ignored-verdicts.ts";
import { outlastingSteps } from "./outlasting.ts";
import { unusedParameters } from "./unused-parameters.ts";

const ADVICE = ["verdict-ignored", "outlasts-timeout", "unused-parameter"];

/** Advice is for whoever edits the definition, and stays out of the reports of runs. */
export function isAdvice({ code }: Warning): boolean {
  return ADVICE.includes(code);
}

/** `children` is by the text of each reference. */
export function allWarningsOf(pipeline: Pipeline, children: ReadonlyMap<string, Pick<Child, "pipeline">>): Warning[] {
  const possibilities = new Possibilities(pipeline);
  const canRun = (step: Step): boolean => possibilities.canRun(step);
  return [
    ...warningsOf(pipeline, canRun),
    ...ignoredVerdicts(pipeline, canRun, children),
    ...outlastingSteps(pipeline, canRun),
    ...unusedParameters(pipeline),
  ];
}
