import * as z from "zod";
import { STEP_STATUSES, VERDICTS } from "../definition/outcomes.ts";
import type { Step } from "../definition/pipeline.ts";
import { oneLine } from "../definition/problems.ts";
import { blockError, Origins } from "../flow/documents.ts";
import type { Origin } from "../flow/documents.ts";
import type { StepState } from "../flow/flow.ts";
import { verdictOf } from "../flow/result.ts";
import { stepError } from "../jobs/job.ts";
import type { Services } from "../services.ts";
import { Documents } from "./documents.ts";
import { RUN_STATUSES, statesOf } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { allStepItems } from "./step-item.ts";
import type { StepItem } from "./step-item.ts";

const time = z.iso.datetime();
const outputFields = {
  output: z.unknown().optional(),
  outputBytes: z.int().optional().describe("In place of an output too large to hold here"),
  outputUrl: z.string().optional(),
};

export const warningSchema = z.object({ code: z.string(), step: z.string().optional(), message: z.string() });

export const runSummarySchema = z.object({
  id: z.string(),
  pipeline: z.string(),
  version: z.int(),
  status: z.enum(RUN_STATUSES),
  verdict: z.enum(VERDICTS).optional(),
  logicalTime: time,
  startedAt: time,
  endedAt: time.optional(),
  error: stepError.optional(),
  transitions: z.int().optional().describe("Billable state transitions, once the run has ended"),
});

const stepReportSchema = z.object({
  name: z.string().optional(),
  status: z.enum(STEP_STATUSES),
  reason: z.string(),
  attempts: z.int(),
  startedAt: time.optional(),
  endedAt: time.optional(),
  error: stepError.optional(),
  ...outputFields,
  logs: z.string().optional().describe("On the command line: the log of the latest attempt"),
  logsUrl: z.string().optional(),
});

export const reportSchema = runSummarySchema.extend({
  ...outputFields,
  consoleUrl: z.string().optional(),
  warnings: z.array(warningSchema),
  steps: z.record(z.string(), stepReportSchema),
});

export type Report = z.output<typeof reportSchema>;
export type StepReport = z.output<typeof stepReportSchema>;
type OutputFields = Pick<Report, keyof typeof outputFields>;

/** How a report holds what may be large. */
export interface Presentation {
  /** The most bytes of one output, and of all together, to hold in the report. */
  each: number;
  total: number;
  /** Where an output that is left out can be read. With no step, the run's. */
  outputUrl?: (step?: Step) => string;
  logs: (step: Step, item: StepItem) => Promise<Pick<StepReport, "logs" | "logsUrl">>;
}

function iso(at: number | undefined): string | undefined {
  return at === undefined ? undefined : new Date(at).toISOString();
}

export function summaryOf(item: RunItem): z.output<typeof runSummarySchema> {
  const { id, pipeline, version, status, verdict, error, transitions } = item;
  const [logicalTime, startedAt] = [iso(item.logicalTime), iso(item.startedAt)] as [string, string];
  return {
    id,
    pipeline,
    version,
    status,
    verdict,
    logicalTime,
    startedAt,
    endedAt: iso(item.endedAt),
    error,
    transitions,
  };
}

/** Undefined until the run has ended, and if it was cut short or its `output` expression gave no value. */
export function runOutputOf(
  { item, pipeline }: Run,
  states: readonly StepState[],
  origins: Origins,
): Origin | undefined {
  if (item.endedAt === undefined || states.some(({ status }) => status === "CANCELLED")) return undefined;
  return pipeline.output ? item.output && { from: "result" } : origins.ofLastSteps();
}

export async function reportOf(services: Services, run: Run, presentation: Presentation): Promise<Report> {
  const { pipeline } = run;
  const states = statesOf(run);
  const items = await allStepItems(services, run);
  const byStep = new Map(items.map((item) => [item.step, item]));
  const origins = new Origins(pipeline, states);
  const documents = await Documents.of(
    services,
    run,
    pipeline.steps.flatMap((step) => origins.outputOf(step) ?? []),
    items,
  );

  let room = presentation.total;
  const present = async (origin: Origin | undefined, step?: Step): Promise<OutputFields> => {
    if (!origin) return {};
    const size = documents.size(origin);
    if (size > Math.min(presentation.each, room))
      return { outputBytes: size, outputUrl: presentation.outputUrl?.(step) };
    room -= size;
    return { output: JSON.parse(await documents.text(origin, "The output")) as unknown };
  };

  const output = await present(runOutputOf(run, states, origins));
  const steps = await Promise.all(
    pipeline.steps.map(async (step): Promise<[string, StepReport]> => {
      const item = byStep.get(step.id);
      const [held, logs] = await Promise.all([
        present(origins.outputOf(step), step),
        item?.logs && presentation.logs(step, item),
      ]);
      return [step.id, { ...stepReport(step, states, item), ...held, ...logs }];
    }),
  );
  return {
    ...summaryOf(run.item),
    verdict: verdictOf(states),
    ...output,
    warnings: run.warnings,
    steps: Object.fromEntries(steps),
  };
}

function stepReport(step: Step, states: readonly StepState[], item?: StepItem): StepReport {
  const { status, reason, startedAt, endedAt } = states[step.index] as StepState;
  const began = startedAt !== undefined && step.enabled;
  // A block has no attempts of its own, and a wait has made none while the machine waits.
  const attempts = item?.attempts ?? (began && (!step.job || step.job.delay) ? 1 : 0);
  const cause = status === "ERROR" ? (step.job ? item?.error : blockError(step, states)) : undefined;
  const error = cause && { name: cause.name, message: oneLine(cause.message, 300) };
  const failure = error ? `; failed${attempts > 1 ? ` after ${attempts} attempts` : ""}: ${error.message}` : "";
  return {
    name: step.name,
    status,
    reason: reason + failure,
    attempts,
    startedAt: iso(startedAt),
    endedAt: iso(endedAt),
    error,
  };
}
