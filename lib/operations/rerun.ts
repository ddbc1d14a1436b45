import { Conflict } from "../base/errors.ts";
import { quote, refuse } from "../base/problems.ts";
import type { Finding } from "../base/problems.ts";
import { loadLatest, loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { changedFiles } from "../core/definition/code.ts";
import { unknownStep } from "../core/definition/graph.ts";
import type { Pipeline, Step } from "../core/definition/pipeline.ts";
import { canKeep, hasFailed, hasParts } from "../core/flow/rerun.ts";
import type { RerunPreview, RerunRequest } from "../core/messages/rerun.ts";
import type { StartRequest } from "../core/messages/start.ts";
import { startVersion } from "../runs/admission/start.ts";
import { inputOfRun } from "../runs/documents/documents.ts";
import { outlineOf } from "../runs/lifecycle/create.ts";
import type { Started } from "../runs/lifecycle/create.ts";
import { previousTickOf } from "../runs/lifecycle/previous-tick.ts";
import { haveSameStart, selectionOf, standingOf } from "../runs/reruns/selection.ts";
import type { Standing } from "../runs/reruns/selection.ts";
import { statesOf } from "../runs/run.ts";
import type { Run } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";

interface Prepared extends Awaited<ReturnType<typeof selectionOf>> {
  version: Version;
  start: StartRequest;
  values: Pick<RerunPreview, "params"> & { logicalTime: number; previousTick?: number | null };
}

async function prepareRerun(services: Services, earlier: Run, request: RerunRequest): Promise<Prepared> {
  const { row } = earlier;
  if (row.endedAt === undefined) throw new Conflict("The run has not ended. Wait for it, or cancel it first.");
  if (row.parent) throw new Conflict(`This is a child run. Rerun ${row.parent.run}, which started it.`);
  if (row.trial) throw new Conflict("This is a trial of a draft. Start another trial.");
  const version = await (request.version === "latest"
    ? loadLatest(services, row.pipeline)
    : loadVersion(services, row.pipeline, request.version ?? row.version));
  const standing = await standingOf(services, earlier);
  checkSteps(standing, version.pipeline, request);

  const declared = Object.keys(version.pipeline.params ?? {});
  const given = Object.entries(row.params).filter(([name]) => row.given.includes(name) && declared.includes(name));
  const start = {
    version: version.row.version,
    params: { ...Object.fromEntries(given), ...request.params },
    logicalTime: request.logicalTime ?? row.logicalTime,
  };
  // The same logical time stands for the same period, though the schedule may have changed since.
  const { previousTick = await previousTickOf(services, version.pipeline, start.logicalTime) } =
    start.logicalTime === row.logicalTime ? row : {};
  const now = outlineOf(services, version, "", start, { previousTick });
  const hasFailure = statesOf(earlier).some(({ status }) => status === "ERROR" || status === "CANCELLED");
  const hasWork = hasFailure || request.from?.length || standing.stale?.length || !haveSameStart(now, earlier);
  if (row.status === "OK" && !hasWork) {
    const remedy = "Name the steps to repeat in `from`, or start a new run.";
    throw new Conflict(`Nothing in the run failed, and nothing would change. ${remedy}`);
  }
  return { version, start, values: now.row, ...(await selectionOf(services, standing, now, request)) };
}

/** Starts a new run that keeps what succeeded and has not changed. */
export async function rerun(
  services: Services,
  earlier: Run,
  request: RerunRequest,
  caller: string,
  idempotencyKey?: string,
): Promise<Started> {
  const { version, start, values, selection } = await prepareRerun(services, earlier, request);
  const input = await inputOfRun(services, earlier);
  const { from, keep, markOk } = request;
  // A mark that is taken over from a rerun that was cut short stays that of whoever made it.
  const inherited = new Map(earlier.row.rerun?.markedBy);
  const markedBy = selection.markOk.flatMap((step): [string, string][] => {
    const who = markOk?.includes(step) ? caller : inherited.get(step);
    return who === undefined ? [] : [[step, who]];
  });
  return startVersion(
    services,
    version,
    { ...start, input },
    {
      key: idempotencyKey && `rerun ${earlier.row.id} ${idempotencyKey}`,
      rest: [from, keep, markOk].map((ids) => [...new Set(ids)].sort()),
      facts: { rerun: { ...selection, markedBy }, previousTick: values.previousTick },
    },
  );
}

/** What `rerun` would do. It refuses the same requests. */
export async function previewRerun(services: Services, earlier: Run, request: RerunRequest): Promise<RerunPreview> {
  const { version, values, selection, reasons } = await prepareRerun(services, earlier, request);
  const { name, steps, pinned } = version.pipeline;
  // One step's own file may be another's module. A catalog job's files repeat its steps, as a new version of it.
  const changed = changedFiles(pinned, earlier.pipeline.pinned);
  const isKept = ({ id, enabled }: Step): boolean => enabled && selection.keep.includes(id);
  const reasonOf = (step: Step, reason: string): string => {
    if (!hasParts(step) || !selection.resume.includes(step.id)) return reason;
    const unless = selection.forced?.includes(step.id) ? "on request" : "unless that has changed";
    return `${reason}; what succeeded inside it is kept ${unless}`;
  };
  return {
    pipeline: name,
    version: version.row.version,
    logicalTime: new Date(values.logicalTime).toISOString(),
    params: values.params,
    repeat: [...reasons].flatMap(([step, why]) => (isKept(step) ? [] : { step: step.id, reason: reasonOf(step, why) })),
    keep: steps.filter(isKept).map((step) => ({ step: step.id, despite: reasons.get(step) })),
    markOk: selection.markOk,
    changedFiles: changed.length > 0 ? changed : undefined,
  };
}

type Fault = Omit<Finding, "path">;

function faultInMark(step: Step, { run }: Standing): Fault | undefined {
  if (step.job && hasFailed(step, { pipeline: run.pipeline, states: statesOf(run) })) return undefined;
  return {
    code: "not-failed",
    message: `${quote(step.id)} is not a job that failed.`,
    remedy: "Mark only jobs that ended ERROR or CANCELLED.",
  };
}

function faultInKeep(step: Step, standing: Standing): Fault | undefined {
  const wasShown = ({ id, sensitive }: Step): boolean =>
    sensitive === true && !standing.pipeline.byId.get(id)?.sensitive;
  if ([step, ...step.members].some(wasShown))
    return {
      code: "nothing-to-keep",
      message: `${quote(step.id)} has become sensitive, and its earlier output was not.`,
      remedy: "Let it be repeated.",
    };
  if ([step, ...step.members].some((each) => canKeep(each, standing))) return undefined;
  return {
    code: "nothing-to-keep",
    message: `${quote(step.id)} has no result to keep.`,
    remedy: "Keep only steps that ran to a verdict which they can still give, or a failed forEach, loop or child.",
  };
}

const LISTS = ["from", "keep", "markOk"] as const;

function namedTwice({ id }: Step, key: (typeof LISTS)[number], request: RerunRequest): Fault | undefined {
  const first = LISTS.find((each) => request[each]?.includes(id));
  if (first === key) return undefined;
  const message = `${quote(id)} is named in both \`${first}\` and \`${key}\`.`;
  return { code: "named-twice", message, remedy: "Remove it from one." };
}

function checkSteps(standing: Standing, { byId }: Pipeline, request: RerunRequest): void {
  const faults = {
    from: (): undefined => undefined,
    keep: (step: Step): Fault | undefined => faultInKeep(step, standing),
    markOk: (step: Step): Fault | undefined => faultInMark(step, standing),
  };
  const findings: Finding[] = LISTS.flatMap((key) =>
    (request[key] ?? []).slice(0, byId.size + 1).flatMap((id, i) => {
      const step = byId.get(id);
      const fault = step ? (namedTwice(step, key, request) ?? faults[key](step)) : unknownStep(id, byId);
      return fault ? [{ ...fault, path: [key, i] }] : [];
    }),
  );
  if (findings.length > 0) refuse(findings);
}
