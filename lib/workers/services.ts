import type { Aws } from "../aws/connection.ts";
import type { Site } from "../environment/names.ts";
import type { JobServices } from "../job-kit/job-services.ts";
import type { JobRegistry } from "./registry.ts";

/** What it takes to run a job, or to hand it to a worker. The job itself gets only the `JobServices`. */
export interface WorkerServices extends JobServices {
  site: Site;
  /** The table is reached only through the store. */
  aws: Omit<Aws, "table">;
  jobTypes: JobRegistry;
  /** Fires when the embedded runtime shuts down, and stops every job. */
  halting?: AbortSignal;
}
