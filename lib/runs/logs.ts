import { dataPrefix } from "../aws/names.ts";
import type { Services } from "../services.ts";
import type { Run } from "./run-item.ts";
import { unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { nameOf, pathOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

type Logged = Pick<UnitItem, "logFolder" | "logs">;

export async function storeLog({ aws }: Services, run: Run, unit: Unit, attempt: number, text: string): Promise<void> {
  const folder = `${dataPrefix(run.item.island)}runs/${run.item.id}/logs/${pathOf(nameOf(unit))}/`;
  await aws.objects.put(folder + attempt, text);
  await aws.table.update(unitKey(run, unit), "SET #logFolder = :folder ADD #logs :attempts", {
    values: { folder, attempts: new Set([attempt]) },
  });
}

export function logKeys({ logFolder, logs }: Logged): string[] {
  return [...(logs ?? [])].map((attempt) => `${logFolder}${attempt}`);
}

/** The log of one attempt; by default the latest. Empty if it wrote none. */
export async function readLog({ aws }: Services, item?: UnitItem, attempt = item?.attempts): Promise<string> {
  return attempt && item?.logs?.has(attempt) ? aws.objects.get(`${item.logFolder}${attempt}`) : "";
}
