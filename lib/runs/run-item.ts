import type { Key, Page } from "../aws/table.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { loadVersion } from "../catalog/versions.ts";
import type { Outcome, Verdict } from "../definition/outcomes.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import { quote } from "../definition/problems.ts";
import type { Warning } from "../definition/problems.ts";
import { NotFound } from "../errors.ts";
import { Flow } from "../flow/flow.ts";
import type { Finish, StepState } from "../flow/flow.ts";
import type { StepError } from "../jobs/job.ts";
import type { Services } from "../services.ts";

export const RUN_STATUSES = ["QUEUED", "RUNNING", "OK", "ERROR", "CANCELLED", "SKIPPED"] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

export interface RunItem extends Key {
  format: number;
  listName: string;
  listOrder: string;
  id: string;
  pipeline: string;
  island: string;
  version: number;
  status: RunStatus;
  logicalTime: number;
  startedAt: number;
  executionArn: string;
  /** A hash of the request that started it. It also names the item that holds the input. */
  request: string;
  /** One line for each job that has ended, in order: step index, outcome and time. */
  log: string[];
  /** The step indexes in the log, since a condition cannot search a list for part of a line. */
  logged?: Set<string>;
  // The rest is written when the run ends.
  endedAt?: number;
  verdict?: Verdict;
  error?: StepError;
  transitions?: number;
  /** The value of the pipeline's `output` expression. */
  output?: StoredText;
  /** The final StepState of each step, as JSON, so that history does not change when `flow/` does. */
  states?: string;
}

/** A run as it was read, with the version that it runs. */
export interface Run {
  item: RunItem;
  pipeline: Pipeline;
  warnings: Warning[];
}

export function runKey(id: string, sk = "RUN"): Key {
  return { pk: `RUN#${id}`, sk };
}

export function runListName(pipeline: string): string {
  return `RUNS#${pipeline.toLowerCase()}`;
}

export async function findRun(services: Services, id: string): Promise<Run | undefined> {
  const item = /^[\w-]{1,80}$/.test(id) ? await services.aws.table.get<RunItem>(runKey(id)) : undefined;
  if (!item) return undefined;
  const { pipeline, item: version } = await loadVersion(services, item.pipeline, item.version);
  return { item, pipeline, warnings: version.warnings };
}

export async function loadRun(services: Services, id: string): Promise<Run> {
  const run = await findRun(services, id);
  if (!run) throw new NotFound(`There is no run ${quote(id)}.`);
  return run;
}

/** The newest first. */
export function listRuns(
  { aws }: Services,
  pipeline: string,
  page: { after?: string; limit: number },
): Promise<Page<RunItem>> {
  return aws.table.list<RunItem>(runListName(pipeline), { ...page, descending: true });
}

export function isOpen({ item }: Run): boolean {
  return item.status === "RUNNING";
}

export function finishesOf({ item, pipeline }: Run): Finish[] {
  return item.log.map((line) => {
    const [index, outcome, at] = line.split(" ");
    return { step: (pipeline.steps[Number(index)] as Step).id, outcome: outcome as Outcome, at: Number(at) };
  });
}

/** The flow after the first `finishes` lines of the log; by default all. */
export function flowOf(run: Run, finishes?: number): Flow {
  return new Flow(run.pipeline, run.item.startedAt, finishesOf(run).slice(0, finishes));
}

export function statesOf(run: Run): readonly StepState[] {
  return run.item.states ? (JSON.parse(run.item.states) as StepState[]) : flowOf(run).states;
}

/** Appends once for each step, and only while the run is open. Gives the run as it is afterwards, either way. */
export async function appendFinish(services: Services, run: Run, step: Step, outcome: Outcome): Promise<Run> {
  const index = String(step.index);
  const item = await services.aws.table.update<RunItem>(
    runKey(run.item.id),
    "SET #log = list_append(#log, :line) ADD #logged :indexes",
    {
      when: "#status = :open AND NOT contains(#logged, :index)",
      values: {
        line: [`${index} ${outcome} ${services.clock.now()}`],
        indexes: new Set([index]),
        index,
        open: "RUNNING",
      },
    },
  );
  return item ? { ...run, item } : loadRun(services, run.item.id);
}
