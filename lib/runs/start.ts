import { randomUUID } from "node:crypto";
import * as z from "zod";
import { digest } from "../aws/names.ts";
import { executionArnOf, machineOf, startExecution } from "../catalog/machine.ts";
import { getPipeline } from "../catalog/pipelines.ts";
import { FORMAT, storeText } from "../catalog/stored-text.ts";
import { latestVersion, loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { quote, refuse } from "../definition/problems.ts";
import type { Finding } from "../definition/problems.ts";
import { timeSchema } from "../definition/time.ts";
import { Conflict } from "../errors.ts";
import { parseDocument } from "../jobs/output.ts";
import type { Services } from "../services.ts";
import { announceRun, announceSteps } from "./announce.ts";
import { inputKey } from "./documents.ts";
import type { InputItem } from "./documents.ts";
import { noteOpen } from "./open-runs.ts";
import { findRun, flowOf, isOpen, loadRun, runKey, runListName } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";

export const startRequest = z.strictObject({
  input: z.unknown().optional().describe("The first steps' input; by default {}"),
  params: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
  version: z.int().min(1).optional().describe("By default the latest"),
  logicalTime: timeSchema.optional().describe("By default the start time"),
});

export type StartRequest = Omit<z.output<typeof startRequest>, "input"> & {
  /** As JSON text. */
  input?: string;
};

/** The JSON text of an input that has already been parsed. */
export function inputText(input: unknown): string | undefined {
  try {
    return JSON.stringify(input);
  } catch {
    return refuse([
      { code: "invalid-input", path: ["input"], message: "The input is nested too deeply.", remedy: "Flatten it." },
    ]);
  }
}

/** With the same `idempotencyKey`, a repeat gives the same run, and finishes starting it if the first call did not. */
export async function startRun(
  services: Services,
  name: string,
  request: StartRequest,
  idempotencyKey?: string,
): Promise<{ run: Run; created: boolean }> {
  const id = idempotencyKey === undefined ? randomUUID() : digest(`${name.toLowerCase()}\n${idempotencyKey}`, 32);
  const { input = "{}", params = {}, version, logicalTime } = request;
  const hash = digest(JSON.stringify([input, Object.entries(params).sort(), version, logicalTime]), 32);
  const earlier = idempotencyKey === undefined ? undefined : await findRun(services, id);
  const run = earlier ?? (await createRun(services, await versionToRun(services, name, version), id, hash, request));
  if (run.item.request !== hash) throw new Conflict("This Idempotency-Key was used for a different request.");

  if (isOpen(run)) {
    const flow = flowOf(run, 0);
    if (!earlier)
      await Promise.all([announceRun(services, run), announceSteps(services, run, flow.states, flow.changedBy(0))]);
    const machine = machineOf(services.site, await loadVersion(services, name, run.item.version));
    // After an upgrade the machine has another name, and would run this a second time.
    if (executionArnOf(services.site, machine, id) === run.item.executionArn)
      await startExecution(services, machine, id, { run: id });
  }
  return { run, created: !earlier };
}

async function versionToRun(services: Services, name: string, wanted?: number): Promise<Version> {
  await getPipeline(services, name);
  const version = wanted ?? (await latestVersion(services, name))?.version;
  if (!version) throw new Conflict(`The pipeline ${quote(name)} is only a draft. Publish it first.`);
  return loadVersion(services, name, version);
}

function checkStart({ input = "{}", params = {} }: StartRequest): void {
  const findings: Finding[] = Object.keys(params).map((name) => ({
    code: "unknown-parameter",
    path: ["params", name],
    message: `The pipeline declares no parameter ${quote(name)}.`,
    remedy: "Remove it.",
  }));
  try {
    parseDocument(input, "The input");
  } catch (error) {
    findings.push({
      code: "invalid-input",
      path: ["input"],
      message: (error as Error).message,
      remedy: "Give one JSON document.",
    });
  }
  if (findings.length > 0) refuse(findings);
}

/** The run's own item is written last, so all that it refers to is there. Of racing starts, one wins. */
async function createRun(
  services: Services,
  version: Version,
  id: string,
  hash: string,
  request: StartRequest,
): Promise<Run> {
  checkStart(request);
  const { site, aws, clock } = services;
  const { name, island } = version.pipeline;
  const startedAt = clock.now();
  const item: RunItem = {
    ...runKey(id),
    format: FORMAT,
    listName: runListName(name),
    listOrder: `${new Date(startedAt).toISOString()} ${id}`,
    id,
    pipeline: name,
    island,
    version: version.item.version,
    status: "RUNNING",
    logicalTime: request.logicalTime ?? startedAt,
    startedAt,
    executionArn: executionArnOf(site, machineOf(site, version), id),
    request: hash,
    log: [],
  };
  const input: InputItem = {
    ...inputKey(item),
    output: await storeText(services, island, `runs/${id}`, request.input ?? "{}"),
  };
  await Promise.all([noteOpen(services, id), aws.table.put(input)]);
  const won = await aws.table.put(item, { when: "attribute_not_exists(pk)" });
  return won ? { item, pipeline: version.pipeline, warnings: version.item.warnings } : loadRun(services, id);
}
