import { API } from "../../api/contract/api.ts";
import type { ApiClient } from "../../api/contract/client.ts";
import type { Report } from "../../core/messages/report.ts";
import type { RerunPreview } from "../../core/messages/rerun.ts";
import { complain, EXIT, formatWarning, indent, plural, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { formatProgress, formatReport, table } from "../views/report.ts";
import { connect } from "./api/connect.ts";
import { launchCall, poll } from "./launch.ts";
import type { LaunchOptions } from "./launch.ts";

export interface RerunOptions extends LaunchOptions {
  from?: string[];
  keep?: string[];
  markOk?: string[];
  dryRun?: boolean;
}

export async function start(name: string, options: LaunchOptions): Promise<ExitStatus> {
  const client = await connect(options);
  return showRun(client, (await client.call(API.startRun, { name, ...(await launchCall(options)) })).value, options);
}

export async function rerun(id: string, options: RerunOptions): Promise<ExitStatus> {
  const { from, keep, markOk, dryRun, json, pipelineVersion: version } = options;
  const client = await connect(options);
  const { value } = await client.call(API.rerun, {
    id,
    ...(await launchCall(options, { from, keep, markOk, dryRun, version })),
  });
  if (version === undefined) await tellOfNewer(client, value);
  if ("id" in value) return showRun(client, value, options);
  if (json) printJson(value);
  else say(formatPreview(value));
  return EXIT.ok;
}

/** Someone who has just pushed a fix would otherwise watch the old version fail again. */
async function tellOfNewer(client: ApiClient, { pipeline: name, version }: Report | RerunPreview): Promise<void> {
  const { latestVersion = 0 } = (await client.call(API.getPipeline, { name })).value;
  if (version && latestVersion > version)
    complain(
      `This rerun uses version ${version} of ${name}, and version ${latestVersion} is newer. To use that, give --pipeline-version latest.`,
    );
}

function formatPreview({ pipeline, version, repeat, keep, markOk, changedFiles }: RerunPreview): string {
  const rows = [
    ...keep.map(({ step, despite }) => [step, "keep", despite ? `On request, despite this: ${despite}` : ""]),
    ...markOk.map((step) => [step, "mark OK", ""]),
    ...repeat.map(({ step, reason }) => [step, "repeat", reason]),
  ];
  const counts = `repeat ${plural(repeat.length, "step")} and keep ${keep.length}`;
  return [
    ...table([["Step", "Action", "Reason"], ...rows]),
    "",
    ...(changedFiles
      ? [
          "These files have changed. To repeat a kept step that uses them, name it with --from.",
          indent(changedFiles.join("\n"), "  "),
          "",
        ]
      : []),
    `A rerun of ${pipeline} version ${version} would ${counts}.`,
  ].join("\n");
}

/** Shows each step that has changed since the last look, and gives the final report. */
function waitFor(client: ApiClient, first: Report, show: (line: string) => void): Promise<Report> {
  const began = Date.now();
  const shown = new Map<string, string>();
  return poll(
    first,
    () => client.call(API.getRun, { id: first.id }),
    ({ steps, endedAt }) => {
      for (const [id, { status }] of Object.entries(steps)) {
        if (status !== (shown.get(id) ?? "WAITING")) show(formatProgress(Date.now() - began, status, id));
        shown.set(id, status);
      }
      return endedAt !== undefined;
    },
  );
}

async function showRun(client: ApiClient, first: Report, { wait, json }: LaunchOptions): Promise<ExitStatus> {
  const show = json ? complain : say;
  if (wait || !json) show(`Run ${first.id} of ${first.pipeline} version ${first.version} is ${first.status}.`);

  const report = wait ? await waitFor(client, first, show) : first;
  for (const warning of report.warnings) complain(formatWarning(report.pipeline, warning));
  if (json) printJson(report);
  else if (wait) say(`\n${formatReport(report)}`);
  else if (report.error) complain(report.error.message);
  return report.endedAt === undefined || report.status === "OK" ? EXIT.ok : EXIT.failed;
}
