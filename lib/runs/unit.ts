import { digest } from "../base/digest.ts";
import { loopOf } from "../core/definition/children.ts";
import { stepOf } from "../core/definition/pipeline.ts";
import type { Pipeline, Step } from "../core/definition/pipeline.ts";
import { unitPath } from "../store/runs/unit-row.ts";
import type { UnitName, UnitRef, UnitRow } from "../store/runs/unit-row.ts";
import type { Run } from "./run.ts";
import type { Services } from "./services.ts";

/** What has attempts and an outcome: a step, one item of it, or one turn of either. Items count from 0, turns from 1. */
export interface Unit {
  step: Step;
  item?: number;
  turn?: number;
}

export function unitOf(pipeline: Pipeline, { step, item, turn }: UnitName): Unit {
  return { step: stepOf(pipeline, step), item, turn };
}

export function nameOf({ step, item, turn }: Unit): UnitName {
  return { step: step.id, item, turn };
}

/** What the unit stands for, if it does no work of its own. */
export function fanOutOf({ step, item, turn }: Unit): "items" | "turns" | undefined {
  if (step.forEach && item === undefined) return "items";
  return loopOf(step) && turn === undefined ? "turns" : undefined;
}

export function refOf({ row: { id } }: Run, unit: Unit): UnitRef {
  return { run: id, ...nameOf(unit) };
}

/** Like load/item-2/attempt-1. */
export function attemptPath(unit: UnitName, attempt: number): string {
  return `${unitPath(unit)}/attempt-${attempt}`;
}

/** Each attempt is a new run. Its id can be worked out, so a repeat finds it, and so does whoever must stop it. */
export function childId(run: Run, unit: Unit, attempt: number): string {
  return digest(`${run.row.id} ${unitPath(nameOf(unit))} ${attempt}`, 32);
}

export function findUnit({ store }: Services, run: Run, unit: Unit): Promise<UnitRow | undefined> {
  return store.units.find(refOf(run, unit));
}

/** For a unit that is known to have begun. */
export async function loadUnit(services: Services, run: Run, unit: Unit): Promise<UnitRow> {
  const row = await findUnit(services, run, unit);
  if (!row) throw new Error(`${unitPath(nameOf(unit))} of the run ${run.row.id} has not begun.`);
  return row;
}

/** The items and turns that a unit stands for. */
export async function* unitsInside({ store }: Services, run: Run, { step, item, turn }: Unit): AsyncGenerator<UnitRow> {
  if (step.forEach && item === undefined) yield* store.units.each(run.row.id, { itemsOf: step.id });
  if (loopOf(step) && turn === undefined) yield* store.units.each(run.row.id, { turnsOf: step.id, item });
}

export async function* allUnits(services: Services, run: Run): AsyncGenerator<UnitRow> {
  yield* services.store.units.each(run.row.id, "steps");
  for (const step of run.pipeline.steps) yield* unitsInside(services, run, { step });
}

export async function hasDoneNothing({ store }: Services, { row }: Run): Promise<boolean> {
  return row.journal.length === 0 && (await store.units.each(row.id, "steps").next()).done === true;
}
