import { API } from "../../api/contract/api.ts";
import { oneLine } from "../../base/problems.ts";
import type { LogEntry } from "../../core/messages/run-log.ts";
import { EXIT, indent, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { connectToRead } from "./api/connect.ts";
import type { ReadOptions } from "./api/connect.ts";

/** Every line of a job's output is marked, so that none can pass for an event. */
function formatEntry({ time, kind, step = "(run)", item, attempt, text }: LogEntry): string {
  if (kind === "event") return `${time}  ${step}  ${oneLine(text, 2000)}`;
  const source = [step, ...(item === undefined ? [] : [`item ${item}`]), `attempt ${attempt}`].join(", ");
  return `${time}  ${source}\n${indent(text.replace(/\r\n?/g, "\n").trimEnd(), "  | ")}`;
}

export async function logs(id: string, options: ReadOptions): Promise<ExitStatus> {
  const client = await connectToRead(options);
  const entries: LogEntry[] = [];
  for await (const entry of client.each(API.getRunLog, { id })) {
    if (options.json) entries.push(entry);
    else if (entry.text.trim()) say(formatEntry(entry));
  }
  if (options.json) printJson(entries);
  return EXIT.ok;
}
