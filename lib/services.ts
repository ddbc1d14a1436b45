import type { AccessRules } from "./api/caller.ts";
import type { Aws } from "./aws/connection.ts";
import type { Site } from "./aws/names.ts";
import type { Connection } from "./connections.ts";
import type { Pipeline, Step } from "./definition/pipeline.ts";
import type { Evaluator } from "./jobs/evaluator.ts";
import type { JobResult } from "./jobs/job.ts";
import type { ServiceGrants } from "./service-grants.ts";
import type { Clock } from "./time/clock.ts";
import type { EventSources } from "./triggers/sources.ts";

/** Stands in for the body of a job for one attempt, and gives up at the deadline. */
export type Mock = (call: {
  deadline?: number;
  /** The item of the parent's step, and that of this one; 0 where there is no forEach. */
  items: readonly [number, number];
}) => Promise<JobResult>;

/** What the environment gives an island. A definition names these only by alias. */
export interface IslandGrants {
  /** Throws a JobFailure if the island has no such function. */
  functionFor: (alias: string) => string;
  secretId: (alias: string) => string | undefined;
  poolSize: (pool: string) => number | undefined;
  /** The hosts that `http` steps may reach. Absent: any. */
  hosts?: readonly string[];
  /** By alias: `s3://bucket/prefix`, or on a laptop a folder. */
  buckets: Readonly<Record<string, string>>;
  connection: (alias: string) => Connection | undefined;
  serviceJobs: ServiceGrants;
  /** The ARN of the role that jobs on EMR Serverless get. */
  jobRole?: string;
}

/** All that the functions get from outside. AWS and the embedded runtime differ only in this. */
export interface Services {
  site: Site;
  aws: Aws;
  clock: Clock;
  evaluator: Evaluator;
  /** Absent: any island is accepted. */
  islands?: readonly string[];
  /** The sources on the bus that each island hears. Absent on a laptop with no configuration. */
  eventSources?: EventSources;
  grantsOf: (island: string) => IslandGrants;
  access: AccessRules;
  /** How long a run is kept after its end. */
  retentionDays: number;
  /** Where scripts run. */
  folder: string;
  /** Whether a job's file may be a path, which starts at `folder`. Only on a laptop. */
  hasLocalFiles?: boolean;
  /** Whether islands have machines for jobs on other AWS services. Not on a laptop. */
  hasServiceMachines?: boolean;
  /** What DuckDB may use before it spills to disk. */
  dataMemoryMiB?: number;
  /** Fires when the embedded runtime shuts down, and stops every job. */
  halting?: AbortSignal;
  /** Set by `stepyard run`, which stops when its run ends, and so would kill the pipelines that follow. */
  startsNoFollowers?: boolean;
  /** Set by pipeline tests alone. */
  mockFor?: (pipeline: Pipeline, step: Step) => Mock | undefined;
}
