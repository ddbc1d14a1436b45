import type { Report } from "../../runs/report-schema.ts";
import type { RerunPreview } from "../../runs/rerun.ts";
import { formatProgress, formatReport, table } from "../report-view.ts";
import { complain, EXIT, formatWarning, plural, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import type { Client } from "./client.ts";
import { connect } from "./connect.ts";
import { launchCall, poll } from "./launch.ts";
import type { LaunchOptions } from "./launch.ts";
import { reportReply, rerunPreviewReply } from "./replies.ts";

export interface RerunOptions extends LaunchOptions {
  from?: string[];
  keep?: string[];
  markOk?: string[];
  dryRun?: boolean;
}

export function start(name: string, options: LaunchOptions): Promise<ExitStatus> {
  return launch(["pipelines", name, "runs"], options);
}

export async function rerun(id: string, options: RerunOptions): Promise<ExitStatus> {
  const { from, keep, markOk, dryRun, json } = options;
  const path = ["runs", id, "rerun"];
  if (!dryRun) return launch(path, options, { from, keep, markOk });
  const client = await connect(options);
  const call = await launchCall(options, { from, keep, markOk, dryRun });
  const { value: preview } = await client.call("POST", path, rerunPreviewReply, call);
  if (json) printJson(preview);
  else say(formatPreview(preview));
  return EXIT.ok;
}

function formatPreview({ pipeline, version, repeat, keep, markOk }: RerunPreview): string {
  const rows = [
    ...keep.map(({ step, despite }) => [step, "keep", despite ? `On request, despite this: ${despite}` : ""]),
    ...markOk.map((step) => [step, "mark OK", ""]),
    ...repeat.map(({ step, reason }) => [step, "repeat", reason]),
  ];
  const counts = `repeat ${plural(repeat.length, "step")} and keep ${keep.length}`;
  return [
    ...table([["Step", "Action", "Reason"], ...rows]),
    "",
    `A rerun of ${pipeline} version ${version} would ${counts}.`,
  ].join("\n");
}

/** Shows each step that has changed since the last look, and gives the final report. */
function waitFor(client: Client, first: Report, show: (line: string) => void): Promise<Report> {
  const began = Date.now();
  const shown = new Map<string, string>();
  return poll(
    first,
    () => client.call("GET", ["runs", first.id], reportReply),
    ({ steps, endedAt }) => {
      for (const [id, { status }] of Object.entries(steps)) {
        if (status !== (shown.get(id) ?? "WAITING")) show(formatProgress(Date.now() - began, status, id));
        shown.set(id, status);
      }
      return endedAt !== undefined;
    },
  );
}

async function launch(path: string[], options: LaunchOptions, more?: object): Promise<ExitStatus> {
  const { wait, json } = options;
  const client = await connect(options);
  const { value: first } = await client.call("POST", path, reportReply, await launchCall(options, more));
  const show = json ? complain : say;
  if (wait || !json) show(`Run ${first.id} of ${first.pipeline} version ${first.version} is ${first.status}.`);

  const report = wait ? await waitFor(client, first, show) : first;
  for (const warning of report.warnings) complain(formatWarning(report.pipeline, warning));
  if (json) printJson(report);
  else if (wait) say(`\n${formatReport(report)}`);
  else if (report.error) complain(report.error.message);
  return report.endedAt === undefined || report.status === "OK" ? EXIT.ok : EXIT.failed;
}
