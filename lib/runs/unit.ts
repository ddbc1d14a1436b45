import { loopOf } from "../definition/children.ts";
import { stepOf } from "../definition/pipeline.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";

/** What has attempts and an outcome: a step, one item of it, or one turn of either. Items count from 0, turns from 1. */
export interface Unit {
  step: Step;
  item?: number;
  turn?: number;
}

/** A unit as it is stored or sent. */
export type UnitName = Omit<Unit, "step"> & { step: string };

export function unitOf(pipeline: Pipeline, { step, item, turn }: UnitName): Unit {
  return { step: stepOf(pipeline, step), item, turn };
}

export function nameOf({ step, item, turn }: Unit): UnitName {
  return { step: step.id, item, turn };
}

/** What the unit stands for, if it does no work of its own. */
export function spanOf({ step, item, turn }: Unit): "items" | "turns" | undefined {
  if (step.forEach && item === undefined) return "items";
  return loopOf(step) && turn === undefined ? "turns" : undefined;
}

export function pathOf({ step, item, turn }: UnitName): string {
  return `${step}${item === undefined ? "" : `/item-${item}`}${turn === undefined ? "" : `/turn-${turn}`}`;
}
