import { loopOf } from "../definition/children.ts";
import { formatDuration } from "../definition/duration.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import type { Warning } from "../definition/problems.ts";
import { expressionsOf } from "../definition/references.ts";
import { Premises } from "./premises.ts";

const HIGH_LIMIT = 1000;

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
  warnings.push(...pipeline.steps.flatMap((step) => warningsOfStep(pipeline, step)));
  return warnings;
}

function warningsOfStep({ params }: Pipeline, step: Step): Warning[] {
  const warnings: Warning[] = [];
  const { debug, limit = 0 } = loopOf(step) ?? {};
  if (debug && limit >= HIGH_LIMIT) {
    const message = `"${step.id}" keeps the output of up to ${limit} turns, which may grow too large. Turn \`debug\` off, or lower the limit.`;
    warnings.push({ code: "debug-with-high-limit", step: step.id, message });
  }
  const { type, mostSeconds = Infinity } = step.job ?? {};
  if ((step.timeout ?? 0) > mostSeconds) {
    const message = `An attempt of a ${type} job ends after ${formatDuration(mostSeconds)}, before the timeout of "${step.id}".`;
    warnings.push({ code: "timeout-out-of-reach", step: step.id, message });
  }
  const texts = expressionsOf(step, { ...step }).map(({ text }) => text);
  const name = Object.keys({ ...params, ...step.params }).find((each) =>
    texts.some((text) => text.includes(`\${${each}}`)),
  );
  if (name) {
    const message = `In an expression of "${step.id}", \${${name}} is plain text. The parameter is $params.${name}.`;
    warnings.push({ code: "template-in-expression", step: step.id, message });
  }
  return warnings;
}
