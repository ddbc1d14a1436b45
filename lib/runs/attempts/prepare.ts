import { LIMITS } from "../../base/limits.ts";
import { oneLine } from "../../base/problems.ts";
import { childOf } from "../../core/definition/children.ts";
import { timeIn } from "../../core/definition/params/macro.ts";
import { BadParams, jobParamsOf, textParamsOf, withinLimit } from "../../core/definition/params/params.ts";
import type { Params } from "../../core/definition/params/params.ts";
import type { Step } from "../../core/definition/pipeline.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { hasSucceeded, unitPath } from "../../store/runs/unit-row.ts";
import type { UnitRow } from "../../store/runs/unit-row.ts";
import { loadText } from "../../store/texts.ts";
import { evaluateItems, itemAt } from "../documents/item-list.ts";
import { StepView } from "../documents/step-view.ts";
import type { Prepared } from "../executor.ts";
import { firstTryOf, resumedList } from "../reruns/kept.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";
import { fanOutOf, nameOf, refOf } from "../unit.ts";
import type { Unit } from "../unit.ts";

/** `earlier` is the unit's row if it has had an attempt, whose values still hold. Throws a JobFailure for users' faults. */
export async function prepare(services: Services, run: Run, unit: Unit, earlier?: UnitRow): Promise<Prepared> {
  const { step, item, turn } = unit;
  const view = new StepView(services, run, step);
  if (step.pool && services.grantsOf(run.row.island).poolSize(step.pool) === undefined) {
    throw new JobFailure("UnknownPool", `This environment gives the island ${run.row.island} no pool ${step.pool}.`);
  }
  const firstInput = (): Promise<string> => (item === undefined ? view.input() : itemAt(services, run, step, item));

  if (turn !== undefined) {
    const units = [{ step, item }, ...(turn > 1 ? [{ step, item, turn: turn - 1 }] : [])];
    const [loop, before] = await services.store.units.findMany(units.map((each) => refOf(run, each)));
    if (before && !hasSucceeded(before)) throw new Error(`The turn before ${unitPath(nameOf(unit))} has no output.`);
    const input = await (before ? loadText(services, before.output) : firstInput());
    return { input, own: loop?.params ?? {}, label: loop?.label };
  }

  const input = await firstInput();
  const isList = fanOutOf(unit) === "items";
  const own = earlier?.params ?? (await resolveParams(view, run, step, isList ? undefined : input));
  const params = { ...run.row.params, ...own };
  if (isList) {
    const items = (await resumedList(services, run, step)) ?? (await evaluateItems(view, step, input, params));
    return { input, own, items };
  }
  if (step.job?.awaitsAnswer) return { input, own };

  const child = childOf(step);
  if (child) {
    const label =
      earlier?.label ?? (child.label && (await evaluateText(view, "the label", child.label, input, params)));
    return { input, own, label: label && oneLine((await view.sensitive()).inValue(label), LIMITS.labelLength) };
  }
  const { inputKey = "", expressions = [], runsIn } = services.jobTypes.named(step.job?.type);
  const settings = step.with as Record<string, string | undefined>;
  const inputFrom = settings[inputKey];
  const { texts: hidden } = await view.sensitive();
  if (inputFrom) return { input: await view.evaluate(inputKey, inputFrom, input, params), own, hidden };
  return {
    input,
    own,
    hidden,
    firstTry: runsIn === "data" ? await firstTryOf(services, run, unit) : undefined,
    variables: await view.variables(
      expressions.flatMap((key) => settings[key] ?? []),
      params,
    ),
  };
}

/** With no `input`, those that are expressions are left out: under forEach they are on each item. */
async function resolveParams(view: StepView, { row }: Run, step: Step, input?: string): Promise<Params> {
  if (Object.keys(step.params).length === 0 && !step.fromCatalog) return {};
  try {
    const time = timeIn(row.timezone, row.logicalTime);
    const below = { ...row.params, ...jobParamsOf(step, row, {}, time) };
    const own = textParamsOf(step, below, time);
    for (const [name, value] of Object.entries(step.params)) {
      if (typeof value === "string" || input === undefined) continue;
      own[name] = await evaluateText(view, `the parameter ${name}`, value.expr, input, below);
      withinLimit(own);
    }
    return withinLimit({ ...jobParamsOf(step, row, own, time), ...own });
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
    `In ${what}: expected text, a number or a boolean, but found ${oneLine((await view.sensitive()).inJson(json), 60)}.`,
  );
}
