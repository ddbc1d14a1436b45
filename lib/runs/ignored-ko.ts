import type { Step } from "../definition/pipeline.ts";
import type { Warning } from "../definition/problems.ts";
import { hasBranchForKo, unheededKos } from "../flow/ko.ts";
import type { UnheededKo } from "../flow/ko.ts";
import type { Services } from "../services.ts";
import { runKey, statesOf } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { STEPS, unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import type { Unit } from "./unit.ts";

// A plain edge follows a KO, and so does a parent. The run ends OK then, so its report and an alert must say so.

type IgnoredKo = NonNullable<UnitItem["ignoredKo"]>;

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

/** `steps` are the items of the run's steps. A KO that no step follows is there for the run's verdict. */
export function koWarningsOf(run: Run, steps: readonly UnitItem[]): (Warning & IgnoredKo)[] {
  const own = unheededKos(run.pipeline, statesOf(run)).filter(({ next }) => next);
  return [
    ...own.map((each) => ({ step: each.check.id, ...wordsOf(each) })),
    ...steps.flatMap(({ step, ignoredKo }) => (ignoredKo ? [{ step, ...ignoredKo }] : [])),
  ].map((warning) => ({ code: "ko-ignored", ...warning }));
}

export async function loadKoWarnings({ aws }: Services, run: Run): Promise<(Warning & IgnoredKo)[]> {
  const hasChildren = run.pipeline.steps.some(({ job }) => job?.runsChild);
  return koWarningsOf(run, hasChildren ? await aws.table.query<UnitItem>(runKey(run.item.id).pk, STEPS) : []);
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
  const isUnseen = step.kind === "processing" && child.item.status === "OK";
  const [ko = isUnseen ? unseenKoOf(child, step) : undefined] = await loadKoWarnings(services, child);
  return ko && { message: `In ${child.item.pipeline}: ${ko.message}`, remedy: ko.remedy };
}

/** The step's item has the first of its items' and turns', so that a report need not read them all. */
export async function noteIgnoredKo({ aws }: Services, run: Run, unit: Unit, ignoredKo?: IgnoredKo): Promise<void> {
  if (!ignoredKo) return;
  const { step, item } = unit;
  const keys = new Map([unit, { step, item }, { step }].map((each) => unitKey(run, each)).map((key) => [key.sk, key]));
  for (const key of keys.values()) await aws.table.set<UnitItem>(key, { ignoredKo }, { unlessSet: true });
}
