import * as z from "zod";
import { loadVersion } from "../catalog/versions.ts";
import { unknownStep } from "../definition/graph.ts";
import { oneOrMany } from "../definition/name-schema.ts";
import type { StepStatus } from "../definition/outcomes.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote, refuse } from "../definition/problems.ts";
import type { Finding } from "../definition/problems.ts";
import { Conflict } from "../errors.ts";
import { planRerun } from "../flow/rerun.ts";
import type { Services } from "../services.ts";
import { Documents } from "./documents.ts";
import { holderOf } from "./kept.ts";
import { statesOf } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { startRequest } from "./start-request.ts";
import { startVersion } from "./start.ts";
import type { Started } from "./start.ts";

export const rerunRequest = z.strictObject({
  version: startRequest.shape.version.describe("By default the run's own"),
  params: startRequest.shape.params.describe("Values to change; the others stay as they were given"),
  logicalTime: startRequest.shape.logicalTime.describe("By default the run's own"),
  from: oneOrMany(z.string()).optional().describe("Steps to repeat though they succeeded"),
  markOk: oneOrMany(z.string()).optional().describe("Failed jobs that end OK without running, and pass their input on"),
});

type RerunRequest = z.output<typeof rerunRequest>;

/** Where the earlier run is a rerun that was cut short, its plan still stands for the steps that it never got to. */
export function rerunOf(
  earlier: Run,
  pipeline: Pipeline,
  { from = [], markOk = [] }: RerunRequest = {},
): RunItem["rerun"] {
  const { id, rerun: before } = earlier.item;
  const states: { status: StepStatus; startedAt?: number }[] = [...statesOf(earlier)];
  const older: [string, string][] = [];
  const marked = [...markOk];
  for (const { id: step, index } of earlier.pipeline.steps) {
    const { status, startedAt } = states[index] ?? {};
    if (!before || (status !== "CANCELLED" && earlier.item.status !== "SKIPPED")) continue;
    const isKept = before.keep.includes(step);
    states[index] = { status: isKept ? "OK" : before.skip.includes(step) ? "SKIPPED" : "CANCELLED" };
    if (isKept || (before.resume.includes(step) && startedAt === undefined)) older.push([step, holderOf(before, step)]);
    if (before.markOk.includes(step) && !from.includes(step)) marked.push(step);
  }
  return { of: id, older, ...planRerun(pipeline, { pipeline: earlier.pipeline, states }, from, marked) };
}

/** Starts a new run that keeps what succeeded. */
export async function rerun(
  services: Services,
  earlier: Run,
  request: RerunRequest,
  idempotencyKey?: string,
): Promise<Started> {
  const { item } = earlier;
  if (item.endedAt === undefined) throw new Conflict("The run has not ended. Wait for it, or cancel it first.");
  if (item.parent) throw new Conflict(`This is a child run. Rerun ${item.parent.run}, which started it.`);
  if (item.trial) throw new Conflict("This is a trial of a draft. Start another trial.");
  const version = await loadVersion(services, item.pipeline, request.version ?? item.version);
  checkSteps(earlier, version.pipeline, request);

  const declared = Object.keys(version.pipeline.params ?? {});
  const given = Object.entries(item.params).filter(([name]) => item.given.includes(name) && declared.includes(name));
  const input = await (await Documents.of(services, earlier, [{ from: "run" }])).text({ from: "run" }, "The input");
  const start = {
    input,
    version: version.item.version,
    params: { ...Object.fromEntries(given), ...request.params },
    logicalTime: request.logicalTime ?? item.logicalTime,
  };
  const plan = rerunOf(earlier, version.pipeline, request);
  const hasFailure = statesOf(earlier).some(({ status }) => status === "ERROR" || status === "CANCELLED");
  if (item.status === "OK" && !hasFailure && !request.from?.length && version.item.version === item.version) {
    throw new Conflict("Nothing in the run failed. Name the steps to repeat in `from`, or start a new run.");
  }
  return startVersion(services, version, start, {
    key: idempotencyKey && `rerun ${item.id} ${idempotencyKey}`,
    facts: { rerun: plan },
  });
}

function checkSteps(earlier: Run, { byId }: Pipeline, { from = [], markOk = [] }: RerunRequest): void {
  const states = statesOf(earlier);
  const findings: Finding[] = Object.entries({ from, markOk }).flatMap(([key, ids]) =>
    ids.slice(0, byId.size + 1).flatMap((id, i) => {
      const step = byId.get(id);
      if (!step) return [{ ...unknownStep(id, byId), path: [key, i] }];
      const status = states[earlier.pipeline.byId.get(id)?.index ?? -1]?.status;
      if (key === "from" || (step.job && (status === "ERROR" || status === "CANCELLED"))) return [];
      return [
        {
          code: "not-failed",
          path: [key, i],
          message: `${quote(id)} is not a job that failed.`,
          remedy: "Mark only jobs that ended ERROR or CANCELLED.",
        },
      ];
    }),
  );
  if (findings.length > 0) refuse(findings);
}
