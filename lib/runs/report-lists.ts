import type { Page, PageRequest } from "../aws/table.ts";
import { loopOf } from "../definition/children.ts";
import { sourceOfParam } from "../definition/params.ts";
import type { Params } from "../definition/params.ts";
import { jobOf } from "../definition/pipeline.ts";
import type { Step } from "../definition/pipeline.ts";
import { oneLine } from "../definition/problems.ts";
import type { StepError } from "../jobs/job.ts";
import { fill } from "../definition/template.ts";
import { approval } from "../jobs/answered.ts";
import type { Services } from "../services.ts";
import type { ChildReport, ItemReport } from "./report-schema.ts";
import { runKey } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { childrenOf, getUnit, itemsOf, turnsOf } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";

// The two lists of a step that can be long: its items and its child runs.

export function shortError(error: StepError | undefined): StepError | undefined {
  return error && { name: error.name, message: oneLine(error.message, 500) };
}

/** A page of items, each with one, must fit a reply. */
const MOST_MESSAGE_LENGTH = 4000;

/** What an approval asks, with the parameters put in. */
function messageOf(step: Step, params: Params): string | undefined {
  const { message } = step.job === approval ? (step.with as { message?: string }) : {};
  return message && fill(message, params).slice(0, MOST_MESSAGE_LENGTH);
}

/** What the step or item was given. For one that a rerun kept, that is what it ran with in the earlier run. */
export function valuesOf({ item: run }: Run, step: Step, unit?: UnitItem): NonNullable<UnitItem["ranWith"]> {
  if (unit?.ranWith) return unit.ranWith;
  const job = jobOf(step);
  if (!unit?.params) return { job };
  const params = { ...run.params, ...unit.params };
  const sources = Object.keys(params).map((name) => [name, sourceOfParam(step, name, run.given)] as const);
  const message = step.forEach && unit.item === undefined ? undefined : messageOf(step, params);
  return { job, params, paramSources: Object.fromEntries(sources), message };
}

export function itemReport(run: Run, step: Step, unit: UnitItem): ItemReport {
  const { item = 0, outcome, attempts = 0, kept, error, iterations, stoppedBy, params = {} } = unit;
  const { message, keptFrom } = valuesOf(run, step, unit);
  const own = Object.keys(params).length > 0 ? params : undefined;
  return {
    index: item,
    message,
    status: outcome ?? "RUNNING",
    attempts: kept ? 0 : attempts,
    keptFrom,
    error: outcome === "ERROR" ? shortError(error) : undefined,
    iterations,
    stoppedBy,
    params: own,
  };
}

/** The items that have begun. */
export function pageOfItems({ aws }: Services, run: Run, step: Step, page: PageRequest): Promise<Page<UnitItem>> {
  return aws.table.page<UnitItem>(runKey(run.item.id).pk, itemsOf(step), page);
}

/** In item and turn order. A page counts items or turns, each of which has a run for each of its attempts. */
export async function pageOfChildren(
  services: Services,
  run: Run,
  step: Step,
  page: PageRequest,
): Promise<Page<ChildReport>> {
  const prefix = loopOf(step) ? turnsOf(step) : step.forEach && itemsOf(step);
  const { items, next }: Page<UnitItem> = prefix
    ? await services.aws.table.page<UnitItem>(runKey(run.item.id).pk, prefix, page)
    : { items: [(await getUnit(services, run, { step })) ?? []].flat() };
  const reports = items.flatMap((unit) =>
    childrenOf(unit).map(({ id, label, status }) => ({ id, label, status, item: unit.item, turn: unit.turn })),
  );
  return { items: reports, next };
}
