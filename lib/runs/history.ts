import type { Page, PageRequest } from "../aws/table.ts";
import type { Services } from "../services.ts";
import { runListName } from "./run-item.ts";
import type { RunItem, RunStatus } from "./run-item.ts";

export interface RunFilter {
  status?: RunStatus;
  label?: string;
  /** On the time at which the run was created; both ends are included. */
  from?: number;
  to?: number;
}

/** A filter reads no more runs than this for one page, which may therefore be short though more follow. */
const MOST_EXAMINED = 1000;
const BATCH = 100;

/** The newest first. A page costs the same however many runs are stored. */
export async function listRuns(
  { aws }: Services,
  pipeline: string,
  filter: RunFilter,
  { after, limit }: PageRequest,
): Promise<Page<RunItem>> {
  const { status, label, from = -Infinity, to } = filter;
  const items: RunItem[] = [];
  let next = after ?? (to === undefined ? undefined : new Date(to + 1).toISOString());
  for (let examined = 0; examined < MOST_EXAMINED; examined += BATCH) {
    const page = await aws.table.list<RunItem>(runListName(pipeline), {
      after: next,
      limit: (status ?? label) ? BATCH : limit - items.length,
      descending: true,
    });
    for (const item of page.items) {
      if (item.createdAt < from) return { items };
      if ((status ?? item.status) === item.status && (label ?? item.label) === item.label) items.push(item);
      if (items.length === limit) return { items, next: item === page.items.at(-1) ? page.next : item.listOrder };
    }
    if (!(next = page.next)) break;
  }
  return { items, next };
}
