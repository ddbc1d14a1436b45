import * as z from "zod";
import type { Page, PageRequest } from "../aws/table.ts";
import type { Services } from "../services.ts";
import { readLog } from "./logs.ts";
import { stepReport } from "./report.ts";
import { statesOf } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { allUnits } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";

// One log for a whole run, made from the table and the bucket alone.

export const logEntry = z.object({
  time: z.iso.datetime(),
  kind: z.enum(["event", "output"]),
  step: z.string().optional(),
  item: z.int().optional(),
  attempt: z.int().optional(),
  text: z.string(),
});

type Entry = z.output<typeof logEntry>;

/** An entry whose text may still have to be read. */
interface Pending extends Omit<Entry, "time" | "text"> {
  at: number;
  /** Among those of one moment: the run's log line that caused it. */
  order: number;
  text: string | UnitItem;
}

/** With one more log, and escaped twice, a page stays under Lambda's 6 MB reply. */
const PAGE_CHARACTERS = 500_000;

async function entriesOf(services: Services, run: Run): Promise<Pending[]> {
  const { item: about, pipeline } = run;
  const states = statesOf(run);
  const units = new Map<string, UnitItem[]>(pipeline.steps.map(({ id }) => [id, []]));
  for await (const unit of allUnits(services, run))
    if (unit.logs ?? (unit.item ?? unit.turn) === undefined) units.get(unit.step)?.push(unit);

  const times = [about.startedAt, ...about.log.map((line) => Number(line.split(" ")[2]))];
  const entries: Pending[] = [
    {
      at: about.createdAt,
      order: -1,
      kind: "event",
      text: `Run of ${pipeline.name} ${about.trial ? "draft" : `version ${about.version}`} created`,
    },
  ];
  for (const step of pipeline.sorted.flatMap((each) => [each, ...each.members])) {
    const { startedAt, endedAt, decidedAfter = Infinity, endedAfter = Infinity, status } = states[step.index] ?? {};
    const own = units.get(step.id) ?? [];
    const common = { step: step.id, kind: "event" } as const;
    if (startedAt !== undefined) entries.push({ ...common, at: startedAt, order: decidedAfter, text: "RUNNING" });
    // A job's output is stored when its attempt ends, so it stands just before its step's end.
    const end = { at: endedAt ?? times[endedAfter] ?? about.endedAt ?? services.clock.now(), order: endedAfter };
    for (const unit of own) {
      for (const attempt of [...(unit.logs ?? [])].sort((a, b) => a - b))
        entries.push({ ...common, ...end, kind: "output", item: unit.item, attempt, text: unit });
    }
    const { reason } = stepReport(
      step,
      states,
      own.find(({ item }) => item === undefined),
    );
    if (status !== "WAITING" && status !== "RUNNING") entries.push({ ...common, ...end, text: `${status}: ${reason}` });
  }
  entries.sort((a, b) => (a.order === b.order ? 0 : a.order - b.order));
  if (about.endedAt !== undefined)
    entries.push({
      at: about.endedAt,
      order: Infinity,
      kind: "event",
      text: [about.status, about.error?.message].filter(Boolean).join(": "),
    });
  return entries;
}

/** The cursor is a position, so it holds once the run has ended. */
export async function pageOfLog(services: Services, run: Run, { after, limit }: PageRequest): Promise<Page<Entry>> {
  const entries = await entriesOf(services, run);
  const first = Number(after) || 0;
  const items: Entry[] = [];
  let room = PAGE_CHARACTERS;
  for (const { at, kind, step, item, attempt, text: source } of entries.slice(first, first + limit)) {
    const text = typeof source === "string" ? source : await readLog(services, source, attempt);
    items.push({ time: new Date(at).toISOString(), kind, step, item, attempt, text });
    if ((room -= text.length) < 0) break;
  }
  return { items, next: first + items.length < entries.length ? String(first + items.length) : undefined };
}
