import type { Pipeline } from "../definition/pipeline.ts";
import type { Warning } from "../definition/problems.ts";
import { Premises } from "./premises.ts";

/** What is allowed in a definition, but unlikely to be meant. */
export function warningsOf(pipeline: Pipeline): Warning[] {
  const premises = new Premises(pipeline);
  const warnings: Warning[] = pipeline.steps
    .filter((step) => !step.block && premises.isImpossible(premises.ofStep(step)))
    .map(({ id }) => ({
      code: "never-runs",
      step: id,
      message: `"${id}" can never run: no run gives all the outcomes that it needs. To rejoin the branches of a fork, use \`when: one_success\`.`,
    }));
  if (pipeline.schedule) {
    warnings.push({
      code: "schedule-inactive",
      message: "The schedule is stored, but starts no runs. Start them through the API.",
    });
  }
  return warnings;
}
