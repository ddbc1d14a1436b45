import * as z from "zod";
import { loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { unknownStep } from "../definition/graph.ts";
import { oneOrMany } from "../definition/name-schema.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import { quote, refuse } from "../definition/problems.ts";
import type { Finding } from "../definition/problems.ts";
import { Conflict } from "../errors.ts";
import { canKeep, hasFailed, hasParts } from "../flow/rerun.ts";
import type { Services } from "../services.ts";
import { Documents } from "./documents.ts";
import { haveSameStart, planOf, standingOf } from "./rerun-plan.ts";
import type { Standing } from "./rerun-plan.ts";
import { statesOf } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { startRequest } from "./start-request.ts";
import type { StartRequest } from "./start-request.ts";
import { outlineOf, startVersion } from "./start.ts";
import type { Started } from "./start.ts";

const steps = oneOrMany(z.string()).optional();

export const rerunRequest = z.strictObject({
  version: startRequest.shape.version.describe("By default the run's own"),
  params: startRequest.shape.params.describe("Values to change; the others stay as they were given"),
  logicalTime: startRequest.shape.logicalTime.describe("By default the run's own"),
  from: steps.describe("Steps to repeat though they succeeded"),
  keep: steps.describe("Steps whose results stand though they would be repeated"),
  markOk: steps.describe("Failed jobs that end OK without running, and pass their input on"),
  dryRun: z.boolean().optional().describe("Only list the steps that would be repeated, and why"),
});

type RerunRequest = z.output<typeof rerunRequest>;

export const rerunPreviewSchema = z.object({
  pipeline: z.string(),
  version: z.int(),
  logicalTime: z.iso.datetime(),
  params: z.record(z.string(), z.string()),
  repeat: z.array(z.object({ step: z.string(), reason: z.string() })).describe("Each runs if its `when` then holds"),
  keep: z.array(
    z.object({
      step: z.string(),
      despite: z.string().optional().describe("Why it would be repeated, but for the request's `keep`"),
    }),
  ),
  markOk: z.array(z.string()),
});

export type RerunPreview = z.output<typeof rerunPreviewSchema>;

interface Prepared extends Awaited<ReturnType<typeof planOf>> {
  version: Version;
  start: StartRequest;
  values: Pick<RerunPreview, "params"> & { logicalTime: number };
}

async function prepareRerun(services: Services, earlier: Run, request: RerunRequest): Promise<Prepared> {
  const { item } = earlier;
  if (item.endedAt === undefined) throw new Conflict("The run has not ended. Wait for it, or cancel it first.");
  if (item.parent) throw new Conflict(`This is a child run. Rerun ${item.parent.run}, which started it.`);
  if (item.trial) throw new Conflict("This is a trial of a draft. Start another trial.");
  const version = await loadVersion(services, item.pipeline, request.version ?? item.version);
  const standing = await standingOf(services, earlier);
  checkSteps(standing, version.pipeline, request);

  const declared = Object.keys(version.pipeline.params ?? {});
  const given = Object.entries(item.params).filter(([name]) => item.given.includes(name) && declared.includes(name));
  const start = {
    version: version.item.version,
    params: { ...Object.fromEntries(given), ...request.params },
    logicalTime: request.logicalTime ?? item.logicalTime,
  };
  const now = outlineOf(version, "", start);
  const hasFailure = statesOf(earlier).some(({ status }) => status === "ERROR" || status === "CANCELLED");
  const hasWork = hasFailure || request.from?.length || standing.stale?.length || !haveSameStart(now, earlier);
  if (item.status === "OK" && !hasWork) {
    const remedy = "Name the steps to repeat in `from`, or start a new run.";
    throw new Conflict(`Nothing in the run failed, and nothing would change. ${remedy}`);
  }
  return { version, start, values: now.item, ...(await planOf(services, standing, now, request)) };
}

/** Starts a new run that keeps what succeeded and has not changed. */
export async function rerun(
  services: Services,
  earlier: Run,
  request: RerunRequest,
  idempotencyKey?: string,
): Promise<Started> {
  const { version, start, plan } = await prepareRerun(services, earlier, request);
  const input = await (await Documents.of(services, earlier, [{ from: "run" }])).text({ from: "run" }, "The input");
  const { from, keep, markOk } = request;
  return startVersion(
    services,
    version,
    { ...start, input },
    {
      key: idempotencyKey && `rerun ${earlier.item.id} ${idempotencyKey}`,
      rest: [from, keep, markOk].map((ids) => [...new Set(ids)].sort()),
      facts: { rerun: plan },
    },
  );
}

/** What `rerun` would do. It refuses the same requests. */
export async function previewRerun(services: Services, earlier: Run, request: RerunRequest): Promise<RerunPreview> {
  const { version, values, plan, reasons } = await prepareRerun(services, earlier, request);
  const { name, steps } = version.pipeline;
  const isKept = ({ id, enabled }: Step): boolean => enabled && plan.keep.includes(id);
  const reasonOf = (step: Step, reason: string): string => {
    if (!hasParts(step) || !plan.resume.includes(step.id)) return reason;
    const unless = plan.forced?.includes(step.id) ? "on request" : "unless that has changed";
    return `${reason}; what succeeded inside it is kept ${unless}`;
  };
  return {
    pipeline: name,
    version: version.item.version,
    logicalTime: new Date(values.logicalTime).toISOString(),
    params: values.params,
    repeat: [...reasons].flatMap(([step, why]) => (isKept(step) ? [] : { step: step.id, reason: reasonOf(step, why) })),
    keep: steps.filter(isKept).map((step) => ({ step: step.id, despite: reasons.get(step) })),
    markOk: plan.markOk,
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
