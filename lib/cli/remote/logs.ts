import { setTimeout as sleep } from "node:timers/promises";
import { API } from "../../api/contract/api.ts";
import type { ApiClient } from "../../api/contract/client.ts";
import { oneLine } from "../../base/problems.ts";
import type { LogEntry } from "../../core/messages/run-log.ts";
import { EXIT, indent, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { connect, connectToRead } from "./api/connect.ts";
import type { ReadOptions } from "./api/connect.ts";
import { GrowingText } from "./growing-text.ts";

export interface LogsOptions extends ReadOptions {
  follow?: boolean;
}

const POLL_MS = 700;

/** An attempt that ended while the last look was under way must be in the next. */
const OVERLAP_MS = 10_000;

function sourceOf({ step = "(run)", item, attempt }: LogEntry): string {
  return [step, ...(item === undefined ? [] : [`item ${item}`]), `attempt ${attempt}`].join(", ");
}

/** Every line of a job's output is marked, so that none can pass for an event. */
function formatEntry(entry: LogEntry, withHeading = true): string {
  const { time, kind, step = "(run)", text } = entry;
  if (kind === "event") return `${time}  ${step}  ${oneLine(text, 2000)}`;
  const lines = indent(text.replace(/\r\n?/g, "\n").trimEnd(), "  | ");
  return withHeading ? `${time}  ${sourceOf(entry)}\n${lines}` : lines;
}

async function followLog(client: ApiClient, id: string): Promise<void> {
  const [events, outputs] = [new Set<string>(), new Map<string, GrowingText>()];
  let [latest, last] = [0, ""];
  for (let hasEnded = false; !hasEnded;) {
    const { value: report } = await client.call(API.getRun, { id });
    hasEnded = report.endedAt !== undefined;
    // While the run goes on, its entries may move between pages. The last look is at all of them, and misses none.
    const since = hasEnded || latest === 0 ? undefined : new Date(latest - OVERLAP_MS).toISOString();
    for await (const entry of client.each(API.getRunLog, { id, query: { since } })) {
      latest = Math.max(latest, Date.parse(entry.time));
      const key = entry.kind === "event" ? `${entry.step} ${entry.text}` : sourceOf(entry);
      if (entry.kind === "output" && !outputs.has(key)) outputs.set(key, new GrowingText());
      const text = outputs.get(key)?.added(entry.text) ?? (events.has(key) ? "" : entry.text);
      if (!text.trim()) continue;
      say(formatEntry({ ...entry, text }, key !== last));
      events.add((last = key));
    }
    if (!hasEnded) await sleep(POLL_MS);
  }
}

export async function logs(id: string, options: LogsOptions): Promise<ExitStatus> {
  // No run in a data folder goes on while this process has it open.
  if (options.follow) return followLog(await connect(options), id).then(() => EXIT.ok);
  const client = await connectToRead(options);
  const entries: LogEntry[] = [];
  for await (const entry of client.each(API.getRunLog, { id })) {
    if (options.json) entries.push(entry);
    else if (entry.text.trim()) say(formatEntry(entry));
  }
  if (options.json) printJson(entries);
  return EXIT.ok;
}
