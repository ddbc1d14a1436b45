import type { Key } from "../aws/table.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { findVersionAt, versionKey } from "../catalog/versions.ts";
import type { Version, VersionItem } from "../catalog/versions.ts";
import type { Verdict } from "../definition/outcomes.ts";
import type { Params } from "../definition/params.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote } from "../definition/problems.ts";
import type { Overlap } from "../definition/trigger-schema.ts";
import { NotFound } from "../errors.ts";
import { Flow } from "../flow/flow.ts";
import type { StepState } from "../flow/flow.ts";
import type { Line } from "../flow/log.ts";
import type { Ranges } from "../flow/ranges.ts";
import type { RerunPlan } from "../flow/rerun.ts";
import type { StepError } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { readLine } from "./log-lines.ts";
import type { UnitName } from "./unit.ts";

export const RUN_STATUSES = ["QUEUED", "RUNNING", "OK", "ERROR", "CANCELLED", "SKIPPED"] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export const TRIGGERS = ["schedule", "backfill", "event", "pipeline"] as const;

export interface RunItem extends Key {
  format: number;
  listName: string;
  listOrder: string;
  id: string;
  pipeline: string;
  pipelineId: string;
  island: string;
  /** 0 for a trial. */
  version: number;
  /** For a trial: the sort key of its copy of the draft, which lies among the run's own items. */
  trial?: string;
  /** Its pipeline was deleted. No one sees it, and the sweep removes it. */
  hidden?: boolean;
  status: RunStatus;
  logicalTime: number;
  timezone: string;
  /** The value of each declared parameter, and the names of those that the start gave. */
  params: Params;
  given: string[];
  /** For a child: the attempt that it is, and when that attempt or the parent runs out of time. */
  parent?: UnitName & { run: string; attempt: number };
  label?: string;
  cancelAt?: number;
  /** Absent if a caller or a parent started it. */
  trigger?: (typeof TRIGGERS)[number];
  /** The pipelines whose ends led to it, in their order. */
  causes?: string[];
  /** The kinds of alert that have been sent. */
  alerted?: string[];
  /** The backfill that started it, or that started the run which it follows. */
  backfill?: string;
  /** Absent if it may overlap other runs. */
  overlap?: Exclude<Overlap, "allow">;
  /** `older` gives, for each step that the run `of` never got to, the run that holds its result. */
  rerun?: RerunPlan & { of: string; older: [step: string, run: string][] };
  /** These differ for a run that waited in a queue. */
  createdAt: number;
  startedAt: number;
  executionArn: string;
  /** A hash of the request that started it. It also names the item that holds the input. */
  request: string;
  /** A hash of what else the call held. Absent if a call holds nothing else, and in format 1. */
  rest?: string;
  /** See log-lines.ts. */
  log: string[];
  /** A mark for each line that may be written only once, since a condition cannot search a list for part of a line. */
  logged?: Set<string>;
  /** By step index, the items whose end the log holds; and how often such an end has rewritten the log. */
  itemsEnded?: Record<number, Ranges>;
  revision?: number;
  // The rest is written when the run ends.
  endedAt?: number;
  verdict?: Verdict;
  error?: StepError;
  /** With its children and parts, and without. */
  transitions?: number;
  ownTransitions?: number;
  /** The value of the pipeline's `output` expression. */
  output?: StoredText;
  /** The final StepState of each step, as JSON, so that history does not change when `flow/` does. */
  states?: string;
}

/** A run as it was read, with the version that it runs. */
export interface Run {
  item: RunItem;
  pipeline: Pipeline;
  version: VersionItem;
}

/** A job outlives its run's timeout by this much, so that the machine ends first and the step is CANCELLED, not ERROR. */
const TIMEOUT_SLACK_MS = 10_000;

export function runKey(id: string, sk = "RUN"): Key {
  return { pk: `RUN#${id}`, sk };
}

export function runListName(pipeline: string): string {
  return `RUNS#${pipeline.toLowerCase()}`;
}

export async function findRun(services: Services, id: string): Promise<Run | undefined> {
  const item = /^[\w-]{1,80}$/.test(id) ? await services.aws.table.get<RunItem>(runKey(id)) : undefined;
  const version = item && !item.hidden && (await versionOf(services, item));
  return version ? { item, pipeline: version.pipeline, version: version.item } : undefined;
}

function versionOf(services: Services, item: RunItem): Promise<Version | undefined> {
  const key = item.trial ? runKey(item.id, item.trial) : versionKey(item.pipeline, item.version);
  return findVersionAt(services, key, item.pipelineId);
}

export async function loadRun(services: Services, id: string): Promise<Run> {
  const run = await findRun(services, id);
  if (!run) throw new NotFound(`There is no run ${quote(id)}.`);
  return run;
}

export function isOpen({ item }: Run): boolean {
  return item.status === "RUNNING";
}

export function linesOf({ item, pipeline }: Run): Line[] {
  return item.log.map((text) => readLine(pipeline, text));
}

/** The flow after the first `lines` of the log; by default all. */
export function flowOf(run: Run, lines?: number): Flow {
  return new Flow(run.pipeline, run.item.startedAt, linesOf(run).slice(0, lines));
}

/** When the run's jobs and children must stop, whatever their own timeouts. */
export function latestEnd({ item, pipeline }: Run): number | undefined {
  const end = Math.min(
    item.startedAt + (pipeline.timeout ?? Infinity) * 1000 + TIMEOUT_SLACK_MS,
    item.cancelAt ?? Infinity,
  );
  return end < Infinity ? end : undefined;
}

export function statesOf(run: Run, lines?: number): readonly StepState[] {
  const { states, status } = run.item;
  if (states) return JSON.parse(states) as StepState[];
  if (status === "QUEUED")
    return run.pipeline.steps.map(() => ({ status: "WAITING", reason: "Waiting for earlier runs to end" }));
  return flowOf(run, lines).states;
}
