import type { Warning } from "../base/problems.ts";
import type { Step } from "../core/definition/pipeline.ts";
import { hasBranchForKo, unheededKos } from "../core/flow/ko.ts";
import type { UnheededKo } from "../core/flow/ko.ts";
import { unitPath } from "../store/runs/unit-row.ts";
import type { IgnoredKo, UnitRow } from "../store/runs/unit-row.ts";
import { statesOf } from "./run.ts";
import type { Run } from "./run.ts";
import type { Services } from "./services.ts";
import { nameOf, refOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

// A plain edge follows a KO, and so does a parent. The run ends OK then, so its report and an alert must say so.

function wordsOf({ check, next }: UnheededKo): IgnoredKo {
  const { id, kind } = check;
  const passing = `${id}.${kind === "quality" ? "OK|WARNING" : "OK"}`;
  return next
    ? {
        message: `"${id}" was KO, and "${next.id}" ran all the same.`,
        remedy: `To stop it, make "${next.id}" need ${passing}, with the default \`when\`. If going on is meant, write ${passing}|KO.`,
      }
    : {
        message: `"${id}" was KO, and nothing forks on that.`,
        remedy: `Give the step that runs this child \`kind: ${kind}\`, and fork on it. If going on is meant, give "${id}" \`fork: [KO]\`.`,
      };
}

/** `steps` are the rows of the run's steps. A KO that no step follows is there for the run's verdict. */
export function koWarningsOf(run: Run, steps: readonly UnitRow[]): (Warning & IgnoredKo)[] {
  const own = unheededKos(run.pipeline, statesOf(run)).filter(({ next }) => next);
  return [
    ...own.map((each) => ({ step: each.check.id, ...wordsOf(each) })),
    ...steps.flatMap(({ step, ignoredKo }) => (ignoredKo ? [{ step, ...ignoredKo }] : [])),
  ].map((warning) => ({ code: "ko-ignored", ...warning }));
}

export async function loadKoWarnings({ store }: Services, run: Run): Promise<(Warning & IgnoredKo)[]> {
  const hasChildren = run.pipeline.steps.some(({ job }) => job?.runsChild);
  return koWarningsOf(run, hasChildren ? await store.units.steps(run.row.id) : []);
}

/** A KO that the parent's step hides by ending OK. One that holds back steps of the child holds back none of the parent. */
function unseenKoOf(child: Run, step: Step): IgnoredKo | undefined {
  const states = statesOf(child);
  const [last] = unheededKos(child.pipeline, states);
  if (last) return wordsOf(last);
  const check = child.pipeline.steps.find((each) => states[each.index]?.status === "KO" && !hasBranchForKo(each));
  const next = step.downstream.find(({ needs }) =>
    needs.some(({ source, outcomes }) => source === step && outcomes.includes("OK")),
  );
  if (!check || !next) return undefined;
  const { id, kind } = check;
  return {
    message: `"${id}" was KO, which does not stop "${next.id}" in the parent.`,
    remedy: `Make the output of "${id}" the child's \`output\`, give "${step.id}" \`kind: ${kind}\`, and fork on it. If going on is meant, give "${id}" \`fork: [KO]\`.`,
  };
}

/** For a child that has ended. A step that is a check takes its verdict from the child's output, and so heeds a last KO. */
export async function ignoredKoOf(services: Services, child: Run, step: Step): Promise<IgnoredKo | undefined> {
  const isUnseen = step.kind === "processing" && child.row.status === "OK";
  const [ko = isUnseen ? unseenKoOf(child, step) : undefined] = await loadKoWarnings(services, child);
  return ko && { message: `In ${child.row.pipeline}: ${ko.message}`, remedy: ko.remedy };
}

/** The step's row has the first of its items' and turns', so that a report need not read them all. */
export async function noteIgnoredKo({ store }: Services, run: Run, unit: Unit, ignoredKo?: IgnoredKo): Promise<void> {
  if (!ignoredKo) return;
  const { step, item } = unit;
  const refs = new Map([unit, { step, item }, { step }].map((each) => [unitPath(nameOf(each)), refOf(run, each)]));
  for (const ref of refs.values()) await store.units.noteIgnoredKo(ref, ignoredKo);
}
