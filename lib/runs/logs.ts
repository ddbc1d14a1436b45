import { dataPrefix } from "../aws/names.ts";
import type { Services } from "../services.ts";
import type { Run } from "./run-item.ts";
import { unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { nameOf, pathOf } from "./unit.ts";
import type { Unit, UnitName } from "./unit.ts";

function logKey({ item }: Run, unit: UnitName, attempt: number): string {
  return `${dataPrefix(item.island)}runs/${item.id}/logs/${pathOf(unit)}/${attempt}`;
}

export async function storeLog({ aws }: Services, run: Run, unit: Unit, attempt: number, text: string): Promise<void> {
  await aws.objects.put(logKey(run, nameOf(unit), attempt), text);
  await aws.table.update(unitKey(run, unit), "ADD #logs :attempts", { values: { attempts: new Set([attempt]) } });
}

/** The log of one attempt; by default the latest. Empty if it wrote none. */
export async function readLog({ aws }: Services, run: Run, item?: UnitItem, attempt = item?.attempts): Promise<string> {
  return attempt && item?.logs?.has(attempt) ? aws.objects.get(logKey(run, item, attempt)) : "";
}
