import { enclosed } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import type { Flowing } from "../../node-type.ts";
import { byConditions, checkCondition } from "../../routing.ts";
import type { Work } from "../../work.ts";
import type { Filter } from "./node.ts";

export async function runFilter(work: Work, { where }: Filter, { input, used }: Flowing): Promise<Records[]> {
  if (used.includes(1)) return byConditions(work, input, [where], used);
  await checkCondition(work, input, where);
  return [await work.typed(`FROM (${input.sql}) WHERE ${enclosed(work.session.sql(where))}`, input.columns)];
}
