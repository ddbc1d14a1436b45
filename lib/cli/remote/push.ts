import * as z from "zod";
import { InvalidInput, quote } from "../../definition/problems.ts";
import type { Warning } from "../../definition/problems.ts";
import { inFile } from "../../local/files.ts";
import { planSchema } from "../../plan/schema.ts";
import type { Plan } from "../../plan/schema.ts";
import { warningSchema } from "../../runs/report-schema.ts";
import { NEVER_FIRES, NOT_LISTED, unheardTriggers, unknownLeaders } from "../../triggers/unheard.ts";
import { formatForecast } from "../plan-view.ts";
import { complain, EXIT, formatWarning, indent, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import type { Client } from "./client.ts";
import { connect } from "./connect.ts";
import type { RemoteOptions } from "./connect.ts";
import { readDefinitions } from "./folder.ts";
import { planPush } from "./plan.ts";
import type { Change } from "./plan.ts";
import type { JobChange } from "./plan-jobs.ts";
import { draftReply, jobReply, versionReply } from "./replies.ts";
import { Snapshot } from "./snapshot.ts";

export interface PushOptions extends RemoteOptions {
  dryRun?: boolean;
  force?: boolean;
}

const ACTIONS = ["created", "updated", "unchanged"] as const;

const publicationReply = versionReply.extend({ plan: planSchema, warnings: z.array(warningSchema) });

/** It has a plan, and the server's warnings, if it was published just now. */
interface Applied {
  version: number;
  warnings: Warning[];
  plan?: Plan;
}

interface Result extends Applied {
  name: string;
  file: string;
  action: (typeof ACTIONS)[number];
}

function resultOf(
  { source, etag, savesDraft, publishes, dropsEdits, warnings }: Change,
  { version, plan }: Applied,
  ofTriggers: Warning[],
): Result {
  const action = etag === undefined ? "created" : savesDraft || publishes ? "updated" : "unchanged";
  const dropped = { code: "draft-replaced", message: "This replaces a draft with edits that were never published." };
  return {
    name: source.name,
    file: source.file,
    action,
    version,
    warnings: [...warnings, ...ofTriggers, ...(dropsEdits ? [dropped] : [])],
    plan,
  };
}

/** Only the server knows its configuration. Of the pipelines that are followed, it may not yet know those in the folder. */
async function triggerWarnings(
  { pipeline }: Change,
  applied: Applied,
  all: Change[],
  server: Snapshot,
): Promise<Warning[]> {
  const islandOf = async (name: string): Promise<string | undefined> =>
    all.find(({ source }) => source.name.toLowerCase() === name.toLowerCase())?.pipeline.island ??
    (await server.draft(name))?.value.island;
  const unheard = applied.plan
    ? applied.warnings.filter(({ code }) => code === NEVER_FIRES || code === NOT_LISTED)
    : unheardTriggers(pipeline);
  return [...unheard, ...(await unknownLeaders(pipeline, islandOf))];
}

function refuseToDropEdits(changes: Change[]): void {
  const problems = changes
    .filter(({ dropsEdits }) => dropsEdits)
    .map(({ source: { file, name } }) => ({
      file,
      code: "unpublished-edits",
      path: "",
      message: `The server's draft of ${quote(name)} has edits that were never published, and this would replace them.`,
      remedy: "Copy the draft into the file, or give --force to discard it. Nothing was changed.",
    }));
  if (problems.length > 0) throw new InvalidInput(problems);
}

/** Gives the ETag of the saved draft. */
async function saveDraft(client: Client, { source: { name, text: body }, etag }: Change): Promise<string> {
  const headers = { "content-type": "application/yaml" };
  const saved =
    etag === undefined
      ? await client.call("POST", ["pipelines"], draftReply, { body, headers })
      : await client.call("PUT", ["pipelines", name], draftReply, { body, headers: { ...headers, "if-match": etag } });
  return saved.etag;
}

/** Each write names the draft that was seen, so that an edit in between stops it. */
async function apply(client: Client, change: Change): Promise<Applied> {
  const etag = change.savesDraft ? await saveDraft(client, change) : change.etag;
  if (!change.publishes) return change;
  const call = { headers: { "if-match": etag ?? "" }, isRepeatable: true };
  return (await client.call("POST", ["pipelines", change.source.name, "versions"], publicationReply, call)).value;
}

async function pushJob(client: Client, { source, version, publishes }: JobChange, dryRun?: boolean): Promise<Result> {
  const { name, file, text: body } = source;
  const action = !publishes ? "unchanged" : version === 1 ? "created" : "updated";
  const call = { body, headers: { "content-type": "application/yaml" }, isRepeatable: true };
  const sent =
    publishes && !dryRun ? await inFile(file, () => client.call("POST", ["jobs"], jobReply, call)) : undefined;
  return { name, file, action, version: sent?.value.version ?? version, warnings: [] };
}

export async function push(folder: string, options: PushOptions): Promise<ExitStatus> {
  const { dryRun, json } = options;
  const client = await connect(options);
  const server = new Snapshot(client);
  const { jobs, pipelines } = await planPush(server, await readDefinitions(folder));
  if (!options.force) refuseToDropEdits(pipelines);

  const results: Result[] = [];
  const tell = (result: Result): void => {
    const { action, name, version, file, warnings, plan } = result;
    results.push(result);
    // Even with --json, so that a push that stops halfway has said what it did.
    (json ? complain : say)(`${action.padEnd(9)}  ${name}@${version}  ${file}`);
    for (const warning of warnings) complain(formatWarning(file, warning));
    if (plan && !json) say(indent(formatForecast(plan), "  "));
  };
  for (const change of jobs) tell(await pushJob(client, change, dryRun));
  for (const change of pipelines) {
    const applied = dryRun ? change : await inFile(change.source.file, () => apply(client, change));
    tell(resultOf(change, applied, await triggerWarnings(change, applied, pipelines, server)));
  }
  const counts = ACTIONS.map((action) => `${results.filter((each) => each.action === action).length} ${action}`);
  if (json) printJson(results);
  else say(`\n${counts.join(", ")}${dryRun ? ". This was a dry run: nothing was changed." : "."}`);
  return EXIT.ok;
}
