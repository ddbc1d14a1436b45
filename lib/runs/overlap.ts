import type { Key } from "../aws/table.ts";
import { executionArnOf, machineOf } from "../catalog/machine.ts";
import { partitionOf } from "../catalog/pipelines.ts";
import { loadVersion } from "../catalog/versions.ts";
import { LIMITS } from "../definition/limits.ts";
import type { Services } from "../services.ts";
import { announceRun } from "./announce.ts";
import { cancelRun, cleanUp, close, failedWith } from "./close.ts";
import { findRun, loadRun, runKey } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { launch } from "./start.ts";

// Unless its pipeline allows overlap, a run is stored as QUEUED and joins that pipeline's queue. Only the first in the
// queue runs. A run that joins then looks at the head, and so does one that leaves, so no head is left waiting.

interface QueueItem extends Key {
  runs?: string[];
}

function keyOf({ item }: Run): Key {
  return { pk: partitionOf(item.pipeline), sk: "QUEUE" };
}

/** Applies the overlap policy to a run that is QUEUED. It is safe to repeat. Gives the run as it is afterwards. */
export async function admit(services: Services, run: Run): Promise<Run> {
  const { table } = services.aws;
  const { id, overlap } = run.item;
  // A run that has ended may still be in the queue, and is no reason to skip.
  if (overlap === "skip") await startHead(services, run);
  const when = "NOT contains(#runs, :id) AND (attribute_not_exists(#runs) OR size(#runs) < :most)";
  // With a place for one, a run that must be skipped is never in the queue for another to be skipped behind.
  const values = { id, ids: [id], none: [], most: overlap === "skip" ? 1 : LIMITS.queuedRuns };
  const joined = await table.update<QueueItem>(
    keyOf(run),
    "SET #runs = list_append(if_not_exists(#runs, :none), :ids)",
    { when, values },
  );
  const { runs = [] } = joined ?? (await table.get<QueueItem>(keyOf(run))) ?? {};
  const position = runs.indexOf(id);

  if (position < 0) {
    const full = failedWith("QueueFull", `The pipeline already has ${LIMITS.queuedRuns} runs in its queue.`);
    const found = await loadRun(services, id);
    if (found.item.status === "QUEUED")
      await cleanUp(services, await close(services, found, overlap === "skip" ? { status: "SKIPPED" } : full));
  } else {
    // The newest goes first, or each that is cancelled would start the next.
    for (const other of overlap === "replace" ? runs.slice(0, position).reverse() : [])
      await cancelRun(services, await loadRun(services, other));
    if (position > 0 && overlap === "queue" && joined) await announceRun(services, run);
    await startHead(services, run);
  }
  return loadRun(services, id);
}

/** Drops the runs that have ended from the queue of this run's pipeline, and starts its head if that is waiting. */
export async function startHead(services: Services, run: Run): Promise<void> {
  const { table } = services.aws;
  for (;;) {
    const { runs = [] } = (await table.get<QueueItem>(keyOf(run))) ?? {};
    const index = run.item.endedAt === undefined ? 0 : Math.max(runs.indexOf(run.item.id), 0);
    const id = runs[index];
    if (id === undefined) return;
    const found = await findRun(services, id);
    if (found && found.item.endedAt === undefined) return release(services, found);
    await table.update(keyOf(run), `REMOVE #runs[${index}]`, { when: `#runs[${index}] = :id`, values: { id } });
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
