import type { Aws } from "./aws/connection.ts";
import type { Site } from "./aws/names.ts";
import type { Pipeline, Step } from "./definition/pipeline.ts";
import type { Evaluator } from "./jobs/evaluator.ts";
import type { JobResult } from "./jobs/job.ts";
import type { Clock } from "./time/clock.ts";

/** Stands in for the body of a job for one attempt, and gives up at the deadline. */
export type Mock = (call: {
  deadline?: number;
  /** The item of the parent's step, and that of this one; 0 where there is no forEach. */
  items: readonly [number, number];
}) => Promise<JobResult>;

/** All that the functions get from outside. AWS and the embedded runtime differ only in this. */
export interface Services {
  site: Site;
  aws: Aws;
  clock: Clock;
  evaluator: Evaluator;
  /** Absent: any island is accepted. */
  islands?: readonly string[];
  /** The function behind an alias. Throws a JobFailure if the island has none. */
  functionFor: (island: string, alias: string) => string;
  /** Where scripts run. */
  folder: string;
  /** Fires when the embedded runtime shuts down, and stops every job. */
  halting?: AbortSignal;
  /** Set by pipeline tests alone. */
  mockFor?: (pipeline: Pipeline, step: Step) => Mock | undefined;
}
