import type { Key } from "../aws/table.ts";
import { executionArnOf, machineOf } from "../catalog/machine.ts";
import { partitionOf } from "../catalog/pipelines.ts";
import { loadVersion } from "../catalog/versions.ts";
import { LIMITS } from "../definition/limits.ts";
import type { Services } from "../services.ts";
import { announceRun } from "./announce.ts";
import { cancelRun, cleanUp, close, failedWith } from "./close.ts";
import type { Ending } from "./close.ts";
import { findRun, loadRun, runKey } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { launch } from "./start.ts";

// Unless its pipeline allows overlap, a run is stored as QUEUED and joins that pipeline's queue. Only the head of the
// queue runs. A run that joins then looks at the head, and so does one that leaves, so no head is left waiting.
//
// A backfill's runs wait in a list of their own, where no policy sees them. One of them becomes the head only while
// there is no live run. That is one conditional write to the same item, so a live run that joins either prevents it or
// sees it.

interface QueueItem extends Key {
  /** The live runs, in order. The first is the head, unless a backfill has the turn. */
  runs?: string[];
  backfills?: string[];
  /** The backfill's run that is the head. */
  turn?: string;
  /** Live runs may be late because of a backfill. It stays until they have caught up. */
  behind?: boolean;
}

function keyOf({ item }: Run): Key {
  return { pk: partitionOf(item.pipeline), sk: "QUEUE" };
}

/** Applies the overlap policy to a run that is QUEUED. It is safe to repeat. Gives the run as it is afterwards. */
export async function admit(services: Services, run: Run): Promise<Run> {
  await (run.item.backfill ? admitBackfill : admitLive)(services, run);
  return loadRun(services, run.item.id);
}

/** Ends a run that found no place in the queue. */
async function turnAway(services: Services, id: string, ending?: Ending): Promise<void> {
  const full = failedWith("QueueFull", `The pipeline already has ${LIMITS.queuedRuns} runs in its queue.`);
  const found = await loadRun(services, id);
  if (found.item.status === "QUEUED") await cleanUp(services, await close(services, found, ending ?? full));
}

async function admitBackfill(services: Services, run: Run): Promise<void> {
  const { table } = services.aws;
  const { id, trigger } = run.item;
  const isNew = "NOT contains(#backfills, :id) AND (attribute_not_exists(#turn) OR #turn <> :id)";
  // A backfill has one run of its own here at most. Only those that follow its runs can pile up.
  const hasRoom = "attribute_not_exists(#backfills) OR size(#backfills) < :most";
  const joined = await table.update<QueueItem>(
    keyOf(run),
    "SET #backfills = list_append(if_not_exists(#backfills, :none), :ids), #runs = if_not_exists(#runs, :none)",
    {
      when: trigger === "backfill" ? isNew : `${isNew} AND (${hasRoom})`,
      values: { id, ids: [id], none: [], most: LIMITS.queuedRuns },
    },
  );
  const { turn, runs = [], backfills = [] } = joined ?? (await table.get<QueueItem>(keyOf(run))) ?? {};
  if (turn !== id && !backfills.includes(id)) return turnAway(services, id);
  if (joined && (turn ?? runs[0] ?? backfills[0]) !== id) await announceRun(services, run);
  await startHead(services, run);
}

async function admitLive(services: Services, run: Run): Promise<void> {
  const { table } = services.aws;
  const { id } = run.item;
  // A run that has ended may still be in the queue, and is no reason to skip.
  if (run.item.overlap === "skip") await startHead(services, run);
  const overlap = run.item.overlap === "queue" || (await isCatchingUp(services, run)) ? "queue" : run.item.overlap;
  const when = "NOT contains(#runs, :id) AND (attribute_not_exists(#runs) OR size(#runs) < :most)";
  // With a place for one, a run that must be skipped is never in the queue for another to be skipped behind.
  const values = { id, ids: [id], none: [], most: overlap === "skip" ? 1 : LIMITS.queuedRuns };
  const joined = await table.update<QueueItem>(
    keyOf(run),
    "SET #runs = list_append(if_not_exists(#runs, :none), :ids)",
    { when, values },
  );
  const { runs = [], turn } = joined ?? (await table.get<QueueItem>(keyOf(run))) ?? {};
  const position = runs.indexOf(id);

  if (position < 0) return turnAway(services, id, overlap === "skip" ? { status: "SKIPPED" } : undefined);
  // The newest goes first, or each that is cancelled would start the next.
  for (const other of overlap === "replace" ? runs.slice(0, position).reverse() : [])
    await cancelRun(services, await loadRun(services, other));
  if (joined && (turn !== undefined || (position > 0 && overlap === "queue"))) await announceRun(services, run);
  await startHead(services, run);
}

/**
 * Live runs that a backfill has made late would meet, and be skipped or replaced for it. So they queue until they have
 * caught up, or until one has taken so long that it would have met the next even if it had begun on time.
 */
async function isCatchingUp(services: Services, run: Run): Promise<boolean> {
  const { aws, clock } = services;
  const { behind, runs: [first, second] = [] } = (await aws.table.get<QueueItem>(keyOf(run))) ?? {};
  if (!behind) return false;
  const head = first === undefined ? undefined : (await findRun(services, first))?.item;
  if (head?.status !== "RUNNING" || head.id === run.item.id) return true;
  const next = second === undefined ? run : await findRun(services, second);
  if (!next || clock.now() - head.startedAt < next.item.createdAt - head.createdAt) return true;
  await aws.table.update(keyOf(run), "REMOVE #behind", { when: "#runs[0] = :first", values: { first } });
  return false;
}

/** Drops the runs that have ended from the queue of this run's pipeline, and starts its head if that is waiting. */
export async function startHead(services: Services, run: Run): Promise<void> {
  const { table } = services.aws;
  const key = keyOf(run);
  for (;;) {
    const { runs = [], backfills = [], turn, behind } = (await table.get<QueueItem>(key)) ?? {};
    const own = run.item.endedAt === undefined ? -1 : runs.indexOf(run.item.id);
    const place = own >= 0 ? `#runs[${own}]` : turn === undefined ? "#runs[0]" : "#turn";
    const id = runs[own] ?? turn ?? runs[0];
    if (id !== undefined) {
      const found = await findRun(services, id);
      if (found && found.item.endedAt === undefined) return release(services, found);
      await table.update(key, `REMOVE ${place}`, { when: `${place} = :id`, values: { id } });
      continue;
    }
    const when = "size(#runs) = :zero AND attribute_not_exists(#turn)";
    const values = { id: backfills[0], zero: 0, yes: true };
    if (values.id === undefined) {
      if (behind) await table.update(key, "REMOVE #behind", { when: `${when} AND #behind = :yes`, values });
      return;
    }
    await table.update(key, "SET #turn = :id, #behind = :yes REMOVE #backfills[0]", {
      when: `${when} AND #backfills[0] = :id`,
      values,
    });
  }
}

async function release(services: Services, run: Run): Promise<void> {
  if (run.item.status !== "QUEUED") return;
  // Stepyard may have been upgraded while the run waited.
  const machine = machineOf(services.site, await loadVersion(services, run.item.pipeline, run.item.version));
  const fields = {
    status: "RUNNING",
    startedAt: services.clock.now(),
    executionArn: executionArnOf(services.site, machine, run.item.id),
  } as const;
  const item = await services.aws.table.set<RunItem>(runKey(run.item.id), fields, {
    when: "#status = :queued",
    values: { queued: "QUEUED" },
  });
  await launch(services, item ? { ...run, item } : await loadRun(services, run.item.id));
}
