import { loopOf } from "../definition/children.ts";
import { parseKeepingDigits } from "../definition/json-text.ts";
import type { Step } from "../definition/pipeline.ts";
import type { Warning } from "../definition/problems.ts";
import { blockError, Origins } from "../flow/documents.ts";
import type { Origin } from "../flow/documents.ts";
import type { StepState } from "../flow/flow.ts";
import { verdictOf } from "../flow/result.ts";
import type { Services } from "../services.ts";
import { Documents, runOutputOf } from "./documents.ts";
import { koWarningsOf } from "./ignored-ko.ts";
import { ranWith } from "./kept.ts";
import { itemReport, pageOfChildren, pageOfItems, shortError, valuesOf } from "./report-lists.ts";
import type { OutputFields, Report, RunSummary, StepReport } from "./report-schema.ts";
import { runKey, statesOf } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { STEPS } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";

/** How a report holds what may be large. */
export interface Presentation {
  /** The most bytes of one output, and of all together, to hold in the report. */
  each: number;
  total: number;
  /** The most entries of its lists together. */
  entries: number;
  /** Where the rest of a step's, or with none the run's, can be read. */
  link?: (what: "output" | "items" | "runs", step?: Step) => string;
  logs: (item: UnitItem) => Promise<Pick<StepReport, "logs" | "logsUrl">>;
}

const KEPT = { kept: "Kept from the run before", marked: "Marked OK for the rerun, so it passed its input on" };

function iso(at: number | undefined): string | undefined {
  return at === undefined ? undefined : new Date(at).toISOString();
}

export function summaryOf(item: RunItem): RunSummary {
  const { id, pipeline, version, label, status, verdict, error, transitions } = item;
  const parent = item.parent && {
    run: item.parent.run,
    step: item.parent.step,
    item: item.parent.item,
    turn: item.parent.turn,
  };
  const [logicalTime, startedAt] = [iso(item.logicalTime), iso(item.startedAt)] as [string, string];
  return {
    id,
    pipeline,
    version,
    trial: item.trial ? true : undefined,
    label,
    parent,
    trigger: item.trigger,
    backfill: item.backfill,
    rerunOf: item.rerun?.of,
    status,
    verdict,
    logicalTime,
    startedAt,
    endedAt: iso(item.endedAt),
    error,
    transitions,
  };
}

export async function reportOf(services: Services, run: Run, presentation: Presentation): Promise<Report> {
  const { pipeline } = run;
  const states = statesOf(run);
  const items = await services.aws.table.query<UnitItem>(runKey(run.item.id).pk, STEPS);
  const byStep = new Map(items.map((item) => [item.step, item]));
  const origins = new Origins(pipeline, states);
  const documents = await Documents.of(
    services,
    run,
    pipeline.steps.flatMap((step) => origins.outputOf(step) ?? []),
    items,
  );

  let room = presentation.total;
  let paramRoom = presentation.total / 4;
  const present = async (origin: Origin | undefined, step?: Step): Promise<OutputFields> => {
    if (!origin) return {};
    const size = documents.size(origin);
    if (size > Math.min(presentation.each, room))
      return { outputBytes: size, outputUrl: presentation.link?.("output", step) };
    room -= size;
    return { output: parseKeepingDigits(await documents.text(origin, "The output")) };
  };
  // Values are repeated for each step and item, so they too are left out when there is no room.
  const ifRoom = <T>(values: T): T | undefined =>
    (paramRoom -= JSON.stringify(values ?? 0).length) >= 0 ? values : undefined;
  const listCount =
    pipeline.steps.filter(({ forEach }) => forEach).length + pipeline.steps.filter(({ job }) => job?.runsChild).length;
  const limit = Math.ceil(presentation.entries / listCount);

  const output = await present(runOutputOf(run, states, origins));
  const steps = await Promise.all(
    pipeline.steps.map(async (step): Promise<[string, StepReport]> => {
      const item = byStep.get(step.id);
      const [held, logs, lists, earlier] = await Promise.all([
        present(origins.outputOf(step), step),
        item?.logs && presentation.logs(item),
        item && listsOf(services, run, step, limit, presentation),
        item?.kept === "kept" ? ranWith(services, run, { step }, item) : undefined,
      ]);
      const items = lists?.items?.map((each) => ({ ...each, params: ifRoom(each.params) }));
      const { job, keptFrom, ...values } = earlier ?? valuesOf(run, step, item);
      return [
        step.id,
        {
          ...stepReport(step, states, item),
          job,
          keptFrom,
          ...ifRoom(values),
          ...held,
          ...logs,
          ...lists,
          items,
        },
      ];
    }),
  );
  const verdict = run.item.verdict ?? verdictOf(states);
  const warnings = [
    ...run.version.warnings,
    ...items.flatMap((item) => warningsOf(run, item)),
    ...koWarningsOf(run, items),
  ];
  return {
    ...summaryOf(run.item),
    verdict,
    params: run.item.params,
    ...output,
    warnings,
    steps: Object.fromEntries(steps),
  };
}

function warningsOf({ item: { rerun } }: Run, { step, untilWasNoBoolean }: UnitItem): Warning[] {
  const warnings: Warning[] = [];
  if (untilWasNoBoolean) {
    const message = `The \`until\` of "${step}" gave something other than true or false, which counts as false.`;
    warnings.push({ code: "non-boolean-until", step, message });
  }
  if (rerun?.forced?.includes(step)) {
    const message = `"${step}" keeps results of an earlier run on request, though this run might have given others.`;
    warnings.push({ code: "kept-on-request", step, message });
  }
  return warnings;
}

async function listsOf(
  services: Services,
  run: Run,
  step: Step,
  limit: number,
  { link, logs }: Presentation,
): Promise<Partial<StepReport>> {
  const items = step.forEach && (await pageOfItems(services, run, step, { limit }));
  const runs = step.job?.runsChild ? await pageOfChildren(services, run, step, { limit }) : undefined;
  const reports = [];
  for (const item of items?.items ?? [])
    reports.push({ ...itemReport(run, step, item), ...(item.logs && (await logs(item))) });
  return {
    items: items && reports,
    itemsUrl: items?.next && link?.("items", step),
    runs: runs?.items,
    runsUrl: runs?.next && link?.("runs", step),
  };
}

function waitOf({ job, pool }: Step, attempts: number): string {
  if (job?.awaitsAnswer) return "; waiting for an answer";
  return pool && attempts === 0 ? `; waiting for a place in the pool ${pool}` : "";
}

export function stepReport(step: Step, states: readonly StepState[], item?: UnitItem): StepReport {
  const { status, reason, startedAt, endedAt } = states[step.index] as StepState;
  const began = startedAt !== undefined && step.enabled;
  // A block has no attempts of its own, and a wait has made none while the machine waits.
  const attempts = item?.kept ? 0 : (item?.attempts ?? (began && (!step.job || step.job.delay) ? 1 : 0));
  const error = status === "ERROR" ? shortError(step.job ? item?.error : blockError(step, states)) : undefined;
  const failure = error ? `; failed${attempts > 1 ? ` after ${attempts} attempts` : ""}: ${error.message}` : "";
  const { total, done = 0, failed = 0, iterations = 0, stoppedBy }: Partial<UnitItem> = item ?? {};
  return {
    name: step.name,
    status,
    reason: item?.kept ? KEPT[item.kept] : reason + failure + (status === "RUNNING" ? waitOf(step, attempts) : ""),
    attempts,
    startedAt: iso(startedAt),
    endedAt: iso(endedAt),
    error,
    iterations: loopOf(step) && iterations,
    stoppedBy,
    progress: total === undefined ? undefined : { total, done: Math.min(done, total), failed: Math.min(failed, total) },
  };
}
