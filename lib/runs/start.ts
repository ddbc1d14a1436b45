import { randomUUID } from "node:crypto";
import { digest } from "../aws/names.ts";
import { executionArnOf, machineOf, startExecution } from "../catalog/machine.ts";
import { getPipeline, holdPipeline, noSuchPipeline } from "../catalog/pipelines.ts";
import { storeText } from "../catalog/stored-text.ts";
import { loadLatest, loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { STARTED_BY } from "../compiler/protocol.ts";
import { timeIn } from "../definition/macro.ts";
import { FORMAT } from "../definition/migrations.ts";
import { checkGiven, paramsOfRun } from "../definition/params.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { refuse } from "../definition/problems.ts";
import type { Overlap } from "../definition/trigger-schema.ts";
import { Conflict } from "../errors.ts";
import { parseDocument } from "../jobs/output.ts";
import type { Services } from "../services.ts";
import { getSchedule } from "../triggers/schedules.ts";
import { announceRun, announceSteps } from "./announce.ts";
import type { RunOutline } from "./changes.ts";
import { inputKey } from "./documents.ts";
import type { InputItem } from "./documents.ts";
import { noteOpen, strikeOff } from "./open-runs.ts";
import { admit } from "./overlap.ts";
import { findRun, flowOf, isOpen, loadRun, runKey, runListName } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import type { StartRequest } from "./start-request.ts";

export interface Started {
  run: Run;
  /** False if an earlier call stored it. */
  created: boolean;
}

function hashOf({ input = "{}", params = {}, version, logicalTime }: StartRequest): string {
  return digest(JSON.stringify([input, Object.entries(params).sort(), version, logicalTime]), 32);
}

export interface StartOptions {
  /** With the same key, a repeat gives the same run, and finishes starting it if the first call did not. */
  key?: string;
  /** All else that the call held, as a JSON value. The same key with another is refused. */
  rest?: unknown;
  facts?: Facts;
  /** Exempts the run from its pipeline's overlap policy. */
  mayOverlap?: boolean;
}

type Facts = Partial<
  Pick<
    RunItem,
    | "parent"
    | "label"
    | "timezone"
    | "cancelAt"
    | "trigger"
    | "causes"
    | "backfill"
    | "overlap"
    | "rerun"
    | "trial"
    | "rest"
  >
>;

export function runIdOf(pipeline: string, key: string): string {
  return digest(`${pipeline.toLowerCase()}\n${key}`, 32);
}

export async function startRun(
  services: Services,
  name: string,
  request: StartRequest,
  options?: StartOptions,
): Promise<Started> {
  return startVersion(services, await versionToRun(services, name, request.version), request, options);
}

/** A schedule may have been given or taken away since the version was published. */
export async function overlapOf(services: Services, { name, overlap }: Pipeline): Promise<Overlap> {
  return overlap ?? ((await getSchedule(services, name))?.cron ? "queue" : "allow");
}

export async function startVersion(
  services: Services,
  version: Version,
  request: StartRequest,
  { key, rest, facts, mayOverlap }: StartOptions = {},
): Promise<Started> {
  const overlap = facts?.overlap ?? (mayOverlap ? "allow" : await overlapOf(services, version.pipeline));
  const policy = overlap === "allow" ? undefined : overlap;
  // A key must not find a run of a deleted pipeline that had this name. A backfill works out the ids of its own runs.
  const scope = facts?.trigger === "backfill" ? version.pipeline.name : version.item.pipelineId;
  const id = key === undefined ? randomUUID() : runIdOf(scope, key);
  const earlier = key === undefined ? undefined : await findRun(services, id);
  const restHash = rest === undefined ? undefined : digest(JSON.stringify(rest), 32);
  const { run, created } = earlier
    ? { run: earlier, created: false }
    : await createRun(services, version, id, request, { ...facts, overlap: policy, rest: restHash });
  if (run.item.request !== hashOf(request) || (run.item.rest ?? restHash) !== restHash)
    throw new Conflict("This Idempotency-Key was used for a different request.");
  await launch(services, run);
  return {
    run: run.item.status === "QUEUED" ? await admit(services, run) : run,
    created: created || key === undefined,
  };
}

/** Starts the execution of a run that is RUNNING. It is safe to repeat. Gives false if the run's machine is no more. */
export async function launch(services: Services, run: Run, startedBy?: string): Promise<boolean> {
  const { id, executionArn, log, rerun } = run.item;
  if (!isOpen(run) || log.length > 0) return true;
  const machine = machineOf(services.site, { item: run.version, pipeline: run.pipeline });
  // After an upgrade the machine has another name, and might run this a second time.
  if (executionArnOf(services.site, machine, id) !== executionArn) return false;
  const flow = flowOf(run);
  await Promise.all([
    announceRun(services, run),
    announceSteps(services, run, flow.states, [...flow.effectsOf().steps]),
  ]);
  const waited = [...(rerun?.keep ?? []), ...(rerun?.markOk ?? [])].filter(
    (step) => run.pipeline.byId.get(step)?.job?.delay,
  );
  await startExecution(services, machine, id, { run: id, section: "", waited, [STARTED_BY]: startedBy });
  return true;
}

export async function versionToRun(services: Services, name: string, version?: number): Promise<Version> {
  await getPipeline(services, name);
  return version ? loadVersion(services, name, version) : loadLatest(services, name);
}

function checkStart(pipeline: Pipeline, { input = "{}", params = {} }: StartRequest): void {
  const findings = checkGiven(pipeline, Object.keys(params));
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

/** What a run with this start would give to its steps. `zone` is its parent's. Refuses a start that is not valid. */
export function outlineOf(
  { pipeline, item: version }: Version,
  id: string,
  request: StartRequest & { logicalTime: number },
  zone = "UTC",
): RunOutline {
  checkStart(pipeline, request);
  const { logicalTime, params: given = {} } = request;
  const timezone = pipeline.timezone ?? zone;
  const params = pipeline.params ? paramsOfRun(pipeline, given, timeIn(timezone, logicalTime)) : {};
  const item = { id, version: version.version, logicalTime, timezone, params, given: Object.keys(given) };
  return { item, pipeline, version };
}

/** The run's own item is written last, so all that it refers to is there. Of racing starts, one wins. */
export async function createRun(
  services: Services,
  version: Version,
  id: string,
  request: StartRequest,
  facts: Facts = {},
): Promise<Started> {
  const { site, aws, clock } = services;
  const { pipeline } = version;
  const startedAt = clock.now();
  const outline = outlineOf(version, id, { ...request, logicalTime: request.logicalTime ?? startedAt }, facts.timezone);
  const { pipelineId, descendants } = version.item;
  const machine = machineOf(site, version);
  const item: RunItem = {
    ...runKey(id),
    ...facts,
    ...outline.item,
    format: FORMAT,
    listName: runListName(pipeline.name),
    listOrder: `${new Date(startedAt).toISOString()} ${id}`,
    pipeline: pipeline.name,
    pipelineId,
    island: pipeline.island,
    status: facts.overlap ? "QUEUED" : "RUNNING",
    createdAt: startedAt,
    startedAt,
    executionArn: executionArnOf(site, machine, id),
    request: hashOf(request),
    log: [],
  };
  const needs = { island: item.island, pipelines: [pipeline.name.toLowerCase(), ...descendants], machine: machine.arn };
  await noteOpen(services, id, "RUN", { ...needs, rerunOf: facts.rerun?.of });
  if (!(await holdPipeline(services, pipeline.name, pipelineId))) {
    await strikeOff(services, id);
    throw noSuchPipeline(pipeline.name);
  }
  const input: InputItem = {
    ...inputKey(item),
    output: await storeText(services, item.island, `runs/${id}`, request.input ?? "{}"),
  };
  await Promise.all([
    aws.table.put(input),
    item.trial && aws.table.put({ ...version.item, ...runKey(id, item.trial) }),
  ]);
  const created = await aws.table.put(item, { when: "attribute_not_exists(pk)" });
  return { created, run: created ? { item, pipeline, version: version.item } : await loadRun(services, id) };
}
