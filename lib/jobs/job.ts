import * as z from "zod";
import { MOST_BUILD_MINUTES } from "../aws/quotas.ts";
import { formatDuration } from "../definition/duration.ts";
import type { JobSpec } from "../definition/schema.ts";
import type { Services } from "../services.ts";
import type { ServiceForm } from "./service-job.ts";

export const stepError = z.object({ name: z.string(), message: z.string() });
export type StepError = z.output<typeof stepError>;

/** A job's own failure. Its name and message become the step's `error`. */
export class JobFailure extends Error {
  constructor(name: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = name;
  }
}

/** For `catch`: gives a job's own failure as a value, and throws any other on. */
export function onlyJobFailure(error: unknown): JobFailure {
  if (error instanceof JobFailure) return error;
  throw error;
}

/** Named so that no function's own error is taken for it. */
export const TIMEOUT = "Stepyard.Timeout";

export function timeoutError(seconds: number): StepError {
  return { name: TIMEOUT, message: `It did not finish within ${formatDuration(seconds)}.` };
}

/** Documents travel as JSON text, so a job that only hands one on cannot round its numbers. */
export const jobRequest = z.object({
  type: z.string(),
  island: z.string(),
  pipeline: z.string(),
  step: z.string(),
  logicalTime: z.number(),
  timezone: z.string(),
  with: z.unknown(),
  input: z.string(),
  /** The variables of the job's expressions, as a JSON object. */
  variables: z.string(),
  params: z.record(z.string(), z.string()),
  /** Aliases alone. Their values are read where the job runs, and join its `params` there. */
  secrets: z.record(z.string(), z.string()).optional(),
  /** The time that the attempt is allowed, and when that ends. */
  seconds: z.number(),
  deadline: z.number(),
  /** An object that appears in the bucket if the job must stop. */
  stopKey: z.string().optional(),
  /** An object in which the attempts at one piece of record work note what they have committed. */
  journal: z.object({ key: z.string(), isRetry: z.boolean() }).optional(),
});
export type JobRequest<With = unknown> = z.output<typeof jobRequest> & { with: With };

export const jobResult = z.union([
  z.object({ output: z.string(), log: z.string().optional() }),
  z.object({ error: stepError, log: z.string().optional() }),
]);
/** Only a mock gives a `verdict` apart from its output. */
export type JobResult = z.output<typeof jobResult> & { verdict?: string };

export interface JobTools {
  services: Services;
  /** Fires when the job must stop. */
  signal: AbortSignal;
  log: (text: string) => void;
  /** Takes secrets out of a text. A job calls it before it cuts one short, which could leave half a secret. */
  redact: (text: string) => string;
}

export interface JobType<With = unknown> extends JobSpec<With> {
  /**
   * `worker`, `data` and `container` have the island's job role, and are for all that interprets users' code or data.
   * `data` is a worker with DuckDB.
   * `job` is Stepyard's own function, and is for work that only calls or waits.
   */
  runsIn: "job" | "worker" | "data" | "container";
  /** Gives the output as JSON text. */
  run(request: JobRequest<With>, tools: JobTools): Promise<string>;
  /** The key of `with` that may hold an expression, whose value the job gets in place of the step's input. */
  inputKey?: string;
  /** How another AWS service runs it, and what holds where none does. */
  service?: ServiceForm<With> & { otherwise(settings: With): Pick<JobSpec, "form" | "mostSeconds"> };
}

/** A function has 15 minutes, and needs some of them to store the result. */
export const MOST_SECONDS = { job: 870, worker: 870, data: 870, container: MOST_BUILD_MINUTES * 60 };

export function defineJob<With>(job: Omit<JobType<With>, "form" | "mostSeconds">): JobType<With> {
  const mostSeconds = job.delay ? undefined : MOST_SECONDS[job.runsIn];
  return { ...job, form: job.runsIn === "container" ? "callback" : "call", mostSeconds };
}
