import { loadText } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { childOf } from "../definition/children.ts";
import { LIMITS } from "../definition/limits.ts";
import { timeIn } from "../definition/macro.ts";
import { jobParamsOf, BadParams, textParamsOf, withinLimit } from "../definition/params.ts";
import type { Params } from "../definition/params.ts";
import type { Step } from "../definition/pipeline.ts";
import { oneLine } from "../definition/problems.ts";
import { JobFailure } from "../jobs/job.ts";
import { jobTypeNamed } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { evaluateItems, itemAt } from "./item-list.ts";
import { firstTryOf, resumedList } from "./kept.ts";
import type { Run } from "./run-item.ts";
import { StepView } from "./step-view.ts";
import { unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { spanOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

/** All that an attempt reads. Documents are JSON text. */
export interface Prepared {
  input: string;
  /** The step's own parameters. */
  own: Params;
  label?: string;
  /** For a job: the variables of its expressions. */
  variables?: string;
  /** For record work that a rerun takes up: the id of the run that first tried it. */
  firstTry?: string;
  /** For a forEach step. */
  items?: unknown[];
}

/** `earlier` is the unit's item if it has had an attempt, whose values still hold. Throws a JobFailure for users' faults. */
export async function prepare(services: Services, run: Run, unit: Unit, earlier?: UnitItem): Promise<Prepared> {
  const { step, item, turn } = unit;
  const view = new StepView(services, run, step);
  if (step.pool && services.grantsOf(run.item.island).poolSize(step.pool) === undefined) {
    throw new JobFailure("UnknownPool", `This environment gives the island ${run.item.island} no pool ${step.pool}.`);
  }
  const firstInput = (): Promise<string> => (item === undefined ? view.input() : itemAt(services, run, step, item));

  if (turn !== undefined) {
    const keys = [{ step, item }, ...(turn > 1 ? [{ step, item, turn: turn - 1 }] : [])].map((each) =>
      unitKey(run, each),
    );
    const found = await services.aws.table.getMany<UnitItem>(keys);
    const [loop, before] = keys.map(({ sk }) => found.find((each) => each.sk === sk));
    const input = await (before ? loadText(services, before.output as StoredText) : firstInput());
    return { input, own: loop?.params ?? {}, label: loop?.label };
  }

  const input = await firstInput();
  const isList = spanOf(unit) === "items";
  const own = earlier?.params ?? (await resolveParams(view, run, step, isList ? undefined : input));
  const params = { ...run.item.params, ...own };
  if (isList) {
    const items = (await resumedList(services, run, step)) ?? (await evaluateItems(view, step, input, params));
    return { input, own, items };
  }
  if (step.job?.awaitsAnswer) return { input, own };

  const child = childOf(step);
  if (child) {
    const label =
      earlier?.label ?? (child.label && (await evaluateText(view, "the label", child.label, input, params)));
    return { input, own, label: label && oneLine(label, LIMITS.labelLength) };
  }
  const { inputKey = "", expressions = [], runsIn } = jobTypeNamed(step.job?.type);
  const settings = step.with as Record<string, string | undefined>;
  const inputFrom = settings[inputKey];
  if (inputFrom) return { input: await view.evaluate(inputKey, inputFrom, input, params), own };
  return {
    input,
    own,
    firstTry: runsIn === "data" ? await firstTryOf(services, run, unit) : undefined,
    variables: await view.variables(
      expressions.flatMap((key) => settings[key] ?? []),
      params,
    ),
  };
}

/** With no `input`, those that are expressions are left out: under forEach they are on each item. */
async function resolveParams(view: StepView, { item }: Run, step: Step, input?: string): Promise<Params> {
  if (Object.keys(step.params).length === 0 && !step.fromCatalog) return {};
  try {
    const time = timeIn(item.timezone, item.logicalTime);
    const below = { ...item.params, ...jobParamsOf(step, item, {}, time) };
    const own = textParamsOf(step, below, time);
    for (const [name, value] of Object.entries(step.params)) {
      if (typeof value === "string" || input === undefined) continue;
      own[name] = await evaluateText(view, `the parameter ${name}`, value.expr, input, below);
      withinLimit(own);
    }
    return withinLimit({ ...jobParamsOf(step, item, own, time), ...own });
  } catch (error) {
    throw error instanceof BadParams ? new JobFailure(error.name, error.message) : error;
  }
}

async function evaluateText(
  view: StepView,
  what: string,
  expr: string,
  input: string,
  params: Params,
): Promise<string> {
  const json = await view.evaluate(what, expr, input, params);
  const value: unknown = JSON.parse(json);
  if (typeof value === "number" || typeof value === "boolean") return json;
  if (typeof value === "string" && !value.includes("\0")) return value;
  throw new JobFailure(
    "InvalidValue",
    `In ${what}: expected text, a number or a boolean, but found ${oneLine(json, 60)}.`,
  );
}
