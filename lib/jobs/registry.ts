import type { JobSpec } from "../definition/schema.ts";
import { approval, callback } from "./answered.ts";
import { http } from "./http.ts";
import type { JobType } from "./job.ts";
import { lambda } from "./lambda.ts";
import { shell } from "./shell.ts";
import { transform } from "./transform.ts";
import { wait } from "./wait.ts";

export const JOB_TYPES: readonly JobType[] = [http, lambda, shell, transform, wait];

/** Every `type` that a definition may use, but for those that hold other steps. */
export const JOB_SPECS: readonly JobSpec[] = [...JOB_TYPES, approval, callback];

export function jobTypeNamed(type: string | undefined): JobType {
  const job = JOB_TYPES.find((each) => each.type === type);
  if (!job) throw new Error(`There is no job type ${type}.`);
  return job;
}
