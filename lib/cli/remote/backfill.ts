import { complain, EXIT, plural, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import type { Client } from "./client.ts";
import { connect } from "./connect.ts";
import { launchCall, poll } from "./launch.ts";
import type { LaunchOptions } from "./launch.ts";
import { backfillReply, ticksReply } from "./replies.ts";
import type { Backfill } from "./replies.ts";

export interface BackfillOptions extends LaunchOptions {
  from: string;
  to: string;
  concurrency?: number;
  dryRun?: boolean;
}

export function formatBackfill({ id, pipeline, status, total, ended }: Backfill): string {
  const counts = Object.entries(ended).map(([outcome, count]) => `, ${count} ${outcome}`);
  return `Backfill ${id} of ${pipeline} is ${status}: ${plural(total, "tick")}${counts.join("")}.`;
}

function waitFor(client: Client, first: Backfill, show: (line: string) => void): Promise<Backfill> {
  let shown = "";
  return poll(
    first,
    () => client.call("GET", ["backfills", first.id], backfillReply),
    (now) => {
      if (formatBackfill(now) !== shown) show((shown = formatBackfill(now)));
      return now.status !== "RUNNING";
    },
  );
}

export async function backfill(name: string, options: BackfillOptions): Promise<ExitStatus> {
  const { from, to, concurrency, dryRun, wait, json } = options;
  const client = await connect(options);
  const path = ["pipelines", name, "backfills"];
  const call = await launchCall(options, { from, to, concurrency, dryRun });
  if (dryRun) {
    const { ticks } = (await client.call("POST", path, ticksReply, call)).value;
    if (json) printJson(ticks);
    else say([...ticks, `${plural(ticks.length, "tick")} would run.`].join("\n"));
    return EXIT.ok;
  }

  const { value: first } = await client.call("POST", path, backfillReply, call);
  const last = wait ? await waitFor(client, first, json ? complain : say) : first;
  if (json) printJson(last);
  else if (!wait) say(formatBackfill(last));
  return last.status === "RUNNING" || last.ended.OK === last.total ? EXIT.ok : EXIT.failed;
}
