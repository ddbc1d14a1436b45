import type { Rule, When } from "../definition/schema.ts";

const READING_TAKEN: readonly Rule[] = ["all_success", "one_success", "none_failed_min_one_success"];

export function rulesIn(when: When): Rule[] {
  if (typeof when === "string") return [when];
  return ("all" in when ? when.all : "any" in when ? when.any : []).flatMap(rulesIn);
}

/** Whether it matters which verdicts the step's edges name. */
export function readsTakenEdges(when: When): boolean {
  return rulesIn(when).some((rule) => READING_TAKEN.includes(rule));
}

/** Whether a failed edge makes the step BLOCKED rather than SKIPPED. */
export function blocksOnFailure(when: When): boolean {
  return when === "none_failed" || (typeof when === "string" && READING_TAKEN.includes(when));
}
