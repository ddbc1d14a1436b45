import type { Step } from "../core/definition/pipeline.ts";
import { NOTICE_DUE } from "../environment/notifications.ts";
import type { Occasion } from "../environment/notifications.ts";
import type { Notice } from "../store/notices.ts";
import { findRun } from "./run.ts";
import type { Run } from "./run.ts";
import type { Services } from "./services.ts";

// A run only leaves a notice in its island's outbox. Another call sends it, so no run ever waits for a webhook.

function hasChannels({ notifying = [] }: Services, island: string): boolean {
  return notifying.includes(island);
}

export async function leaveNotice(services: Services, notice: Omit<Notice, "at">): Promise<void> {
  if (!hasChannels(services, notice.island)) return;
  await services.store.notices.add(notice);
  // If this is lost, the sweep sends it.
  await services.aws.bus.publish(NOTICE_DUE.type, [{ island: notice.island }]).catch(console.error);
}

/** Once for each run, kind and step, and never for a trial. */
export async function noticeOnce(
  services: Services,
  { row }: Run,
  kind: Occasion,
  message: string,
  step?: string,
): Promise<void> {
  const { id, island, pipeline } = row;
  const mark = `notice/${kind}/${step ?? ""}`;
  if (!hasChannels(services, island) || row.trial || row.alerted?.includes(mark)) return;
  if ((kind === "failed" && row.status === "ERROR") || kind === "ko")
    await services.store.notices.noteFailure(island, row.pipelineId, {
      run: id,
      endedAt: row.endedAt ?? services.clock.now(),
    });
  await leaveNotice(services, { id: `${id}/${mark}`, kind, island, pipeline, run: id, step, message });
  await services.store.runs.noteAlert(id, mark);
}

/** For a run at the top that has ended OK. */
export async function noticeVerdict(services: Services, run: Run): Promise<void> {
  const { id, island, pipeline, pipelineId, verdict, trial, endedAt = 0 } = run.row;
  if (!hasChannels(services, island) || trial) return;
  if (verdict === "KO") return noticeOnce(services, run, "ko", "It ended with the verdict KO.");
  const failure = await services.store.notices.failureOf(island, pipelineId);
  if (!failure || failure.endedAt > endedAt || failure.run === id) return;
  // Named after the failure, so that two good runs which end together give one notice.
  const message = `It ended well after the run ${failure.run} had not.`;
  await leaveNotice(services, {
    id: `${failure.run}/recovered`,
    kind: "recovered",
    island,
    pipeline,
    run: id,
    message,
  });
  await services.store.notices.clearFailure(island, pipelineId, failure);
}

/** A child tells of its own approval, since its parent does not know of it. */
export async function noticeApproval(services: Services, run: Run, step: Step): Promise<void> {
  if (!hasChannels(services, run.row.island) || step.job?.takesEarlyAnswer) return;
  let top: Run | undefined = run;
  while (top?.row.parent) top = await findRun(services, top.row.parent.run);
  if (!top?.row.trial) await noticeOnce(services, run, "approval", "It waits for a decision.", step.id);
}
