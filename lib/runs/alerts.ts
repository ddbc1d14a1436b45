import { formatDuration } from "../definition/duration.ts";
import type { Services } from "../services.ts";
import { loadKoWarnings } from "./ignored-ko.ts";
import { runKey } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { hasDoneNothing } from "./unit-item.ts";

// Alerts go to the environment's topic, at least once each.

export interface Alert {
  kind: "failed" | "late" | "never-started" | "ko-ignored";
  pipeline: string;
  island: string;
  message: string;
  run?: string;
}

const SUBJECTS = {
  failed: "failed",
  late: "is late",
  "never-started": "did not start",
  "ko-ignored": "went on after a KO",
};

export function alert({ aws }: Services, content: Alert): Promise<void> {
  const { kind, pipeline, island } = content;
  return aws.topic.publish(`Stepyard: ${pipeline} ${SUBJECTS[kind]}`, content, { kind, pipeline, island });
}

/** Sends it and then notes that, so that a repeat of the clean-up or the sweep does not send it again. */
async function alertOnce(services: Services, { item }: Run, kind: Alert["kind"], message: string): Promise<void> {
  if (item.alerted?.includes(kind)) return;
  await alert(services, { kind, pipeline: item.pipeline, island: item.island, run: item.id, message });
  await services.aws.table.update(
    runKey(item.id),
    "SET #alerted = list_append(if_not_exists(#alerted, :none), :kinds)",
    {
      values: { none: [], kinds: [kind] },
    },
  );
}

/** For a run that has ended. A child's failure is told by its parent, if it fails that too. */
export async function alertIfFailed(services: Services, run: Run): Promise<void> {
  const { status, error, trigger, ownTransitions } = run.item;
  if (status === "ERROR") {
    const neverBegan =
      error?.name !== "StepFailed" && ownTransitions === undefined && (await hasDoneNothing(services, run));
    await alertOnce(services, run, neverBegan ? "never-started" : "failed", error?.message ?? "");
  } else if (status === "SKIPPED" && trigger) {
    await alertOnce(services, run, "never-started", "It was skipped, because an earlier run was still under way.");
  }
}

/** For a run that has ended, or may go on for days. A child's KO is told by the run at the top. */
export async function alertIfKoIgnored(services: Services, run: Run): Promise<void> {
  const [first, ...others] = run.item.parent ? [] : await loadKoWarnings(services, run);
  const more = others.length > 0 ? ` The report names ${others.length} more.` : "";
  if (first) await alertOnce(services, run, "ko-ignored", first.message + more);
}

/** For a run that has not ended. Time in the queue counts. */
export async function alertIfLate(services: Services, run: Run): Promise<void> {
  const { lateAfter } = run.pipeline;
  if (run.item.parent || !lateAfter || services.clock.now() < run.item.createdAt + 1000 * lateAfter) return;
  await alertOnce(services, run, "late", `It is still ${run.item.status} after ${formatDuration(lateAfter)}.`);
}
