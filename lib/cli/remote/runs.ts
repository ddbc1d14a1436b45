import { API } from "../../api/contract/api.ts";
import { oneLine } from "../../base/problems.ts";
import type { RunSummary } from "../../core/messages/report.ts";
import { complain, EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { elapsed, table } from "../views/report.ts";
import { connectToRead } from "./api/connect.ts";
import type { ReadOptions } from "./api/connect.ts";

export interface RunsOptions extends ReadOptions {
  status?: string;
  label?: string;
  from?: string;
  to?: string;
  limit: number;
}

const HEADINGS = ["Run", "Pipeline", "Status", "Verdict", "Started", "Time", "Logical time", "Label"];

function rowOf(run: RunSummary): string[] {
  const { id, pipeline, version, status, startedAt, logicalTime, label = "" } = run;
  const verdict = status === "OK" ? (run.verdict ?? "") : "";
  return [id, `${pipeline}@${version}`, status, verdict, startedAt, elapsed(run), logicalTime, oneLine(label, 80)];
}

export async function runs(name: string | undefined, options: RunsOptions): Promise<ExitStatus> {
  const { status, label, from, to, limit, json } = options;
  const client = await connectToRead(options);
  const filter = { status: status?.toUpperCase(), label, from, to };
  const found: RunSummary[] = [];
  // The API lists runs for each pipeline. One more than the limit tells whether any are left out.
  for await (const pipeline of name === undefined ? client.each(API.listPipelines, {}) : [{ name }]) {
    for await (const run of client.each(API.listRuns, { name: pipeline.name, query: filter }, limit + 1))
      found.push(run);
  }
  if (name === undefined) found.sort((a, b) => Date.parse(b.startedAt) - Date.parse(a.startedAt));

  const newest = found.slice(0, limit);
  if (json) printJson(newest);
  else say(newest.length > 0 ? table([HEADINGS, ...newest.map(rowOf)]).join("\n") : "No runs were found.");
  if (found.length > limit) complain(`There are more than ${limit}. Raise --limit to see them.`);
  return EXIT.ok;
}
