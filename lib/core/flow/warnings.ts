import { formatDuration } from "../../base/duration.ts";
import type { Warning } from "../../base/problems.ts";
import { loopOf } from "../definition/children.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import { expressionsOf } from "../definition/references.ts";

const HIGH_LIMIT = 1000;

/** What is allowed in a definition, but unlikely to be meant. */
export function warningsOf(pipeline: Pipeline, canRun: (step: Step) => boolean): Warning[] {
  return [
    ...pipeline.steps.filter((step) => !step.block && !canRun(step)).map((step) => neverRuns(step, canRun)),
    ...pipeline.steps.flatMap((step) => warningsOfStep(pipeline, step)),
  ];
}

function neverRuns({ id, needs, when }: Step, canRun: (step: Step) => boolean): Warning {
  const because = (reason: string, remedy: string): Warning => ({
    code: "never-runs",
    step: id,
    message: `"${id}" can never run: ${reason}.`,
    remedy,
  });
  if (when !== "all_success")
    return because("no run meets its `when`", "Change its `when` or its `needs`, or remove the step.");
  const dead = needs.find(({ source }) => !canRun(source))?.source.id;
  if (dead) return because(`it needs "${dead}", which never runs`, `Mend "${dead}" first.`);
  const off = needs.find(({ source, outcomes }) => !source.enabled && !outcomes.includes("OK"))?.source.id;
  if (off) return because(`"${off}" is disabled, and so is always OK`, `Enable "${off}", or remove this branch.`);
  return because(
    "no run gives all the outcomes that it needs",
    "To rejoin the branches of a fork, use `when: one_success`.",
  );
}

function warningsOfStep({ params }: Pipeline, step: Step): Warning[] {
  const warnings: Warning[] = [];
  const { debug, limit = 0 } = loopOf(step) ?? {};
  if (debug && limit >= HIGH_LIMIT) {
    const message = `"${step.id}" keeps the output of up to ${limit} turns, which may grow too large.`;
    const remedy = "Turn `debug` off, or lower the limit.";
    warnings.push({ code: "debug-with-high-limit", step: step.id, message, remedy });
  }
  const { type, mostSeconds = Infinity } = step.job ?? {};
  if ((step.timeout ?? 0) > mostSeconds) {
    const message = `An attempt of a ${type} job ends after ${formatDuration(mostSeconds)}, before the timeout of "${step.id}".`;
    const remedy = `Set \`timeout\` to ${formatDuration(mostSeconds)} or less, and split work that takes longer.`;
    warnings.push({ code: "timeout-out-of-reach", step: step.id, message, remedy });
  }
  const texts = expressionsOf(step, { ...step }).map(({ text }) => text);
  const name = Object.keys({ ...params, ...step.params }).find((each) =>
    texts.some((text) => text.includes(`\${${each}}`)),
  );
  if (name) {
    const message = `In an expression of "${step.id}", \${${name}} is plain text.`;
    warnings.push({ code: "template-in-expression", step: step.id, message, remedy: `Write $params.${name}.` });
  }
  return warnings;
}
