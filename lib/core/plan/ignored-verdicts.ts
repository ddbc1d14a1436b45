import type { Warning } from "../../base/problems.ts";
import { childOf } from "../definition/children.ts";
import type { Child } from "../definition/children.ts";
import { reachable } from "../definition/pipeline.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import { branchesOnKo, goesOnAfterKo, namesKo } from "../flow/ko.ts";
import { readsTakenEdges } from "../flow/rules.ts";
import { expressionTextsOf, fieldsRead } from "./reads.ts";

type Children = ReadonlyMap<string, Pick<Child, "pipeline">>;

function isCheck({ kind, enabled }: Step): boolean {
  return enabled && kind !== "processing";
}

/** As the key of an object that is being built, the word is a verdict that is given, not one that is read. */
function namesOutcome(code: string): boolean {
  return /\boutcome\b(?!\\?["']\s*:)/.test(code);
}

/** A child's own children are not at hand, so they may. */
function readsOutcome(step: Step, children?: Children): boolean {
  const reference = childOf(step)?.pipeline.text;
  const child = reference === undefined ? undefined : children?.get(reference)?.pipeline;
  const code = step.job?.reads?.anything ? Object.values(step.with as object).map(String) : [];
  return (
    [...expressionTextsOf(step), ...code, child?.output ?? ""].some(namesOutcome) ||
    step.members.some((member) => readsOutcome(member)) ||
    (reference !== undefined && (child?.steps.some((each) => readsOutcome(each)) ?? true))
  );
}

/** Not so a check, nor a step that only hands its input on, perhaps to a parent that reads the verdict in it. */
function doesWork(step: Step): boolean {
  const isCopy = step.job?.onlyEvaluates && expressionTextsOf(step).every((text) => text.trim() === "$");
  return step.enabled && !step.job?.delay && !step.job?.sensor && !isCheck(step) && !isCopy;
}

/** Checks after which work goes on as if they had passed. One that no work follows is there for the run's verdict. */
export function ignoredVerdicts(pipeline: Pipeline, canRun: (step: Step) => boolean, children: Children): Warning[] {
  const { steps, output = "" } = pipeline;
  const checks = steps.filter(
    (step) => isCheck(step) && canRun(step) && !step.downstream.some((next) => branchesOnKo(step, next)),
  );
  if (checks.length === 0) return [];
  const isRead = fieldsRead([...steps.flatMap(expressionTextsOf), output], "steps");
  const readers = new Set(steps.filter((step) => readsOutcome(step, children)));
  const leadToWork = new Set<Step>();
  // Whoever answers an approval or a callback can see the verdict, and decides whether work goes on.
  for (const step of pipeline.sorted.toReversed().filter(({ enabled, job }) => !(enabled && job?.awaitsAnswer)))
    if (canRun(step) && (doesWork(step) || step.downstream.some((next) => leadToWork.has(next)))) leadToWork.add(step);

  return checks.flatMap((check) => {
    const { id } = check;
    const next = check.downstream.find((step) => leadToWork.has(step) && goesOnAfterKo(check, step));
    const isAccepted = check.downstream.some((step) => namesKo(check, step));
    if (!next || isAccepted || isRead(id) || namesOutcome(output)) return [];
    // Any step may hand its input on, but another check puts its own outcome there.
    const reached = reachable(check, (step) => (step === check || !isCheck(step) ? step.downstream : []));
    if ([...reached].some((step) => readers.has(step))) return [];
    const passing = `${id}.${check.kind === "quality" ? "OK|WARNING" : "OK"}`;
    const rule = readsTakenEdges(next.when) ? "" : ", with the default `when`";
    return {
      code: "verdict-ignored",
      step: id,
      message: `A KO of "${id}" stops nothing: "${next.id}" runs just as after an OK.`,
      remedy: `Make "${next.id}" need ${passing}${rule}. If a KO should only mark the run's verdict, write ${passing}|KO.`,
    };
  });
}
