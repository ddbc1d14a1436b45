// One line for each type of job. docs/extending.md says how to add one.

export { approval } from "../jobs/approval/job.ts";
export { batch } from "../jobs/batch/job.ts";
export { callback } from "../jobs/callback/job.ts";
export { container } from "../jobs/container/job.ts";
export { dataflow } from "../jobs/dataflow/job.ts";
export { glue } from "../jobs/glue/job.ts";
export { hive } from "../jobs/hive/job.ts";
export { http } from "../jobs/http/job.ts";
export { lambda } from "../jobs/lambda/job.ts";
export { mask } from "../jobs/mask/job.ts";
export { matching } from "../jobs/matching/job.ts";
export { python } from "../jobs/python/job.ts";
export { quality } from "../jobs/quality/job.ts";
export { sensor } from "../jobs/sensor/job.ts";
export { shell } from "../jobs/shell/job.ts";
export { spark } from "../jobs/spark/job.ts";
export { sql } from "../jobs/sql/job.ts";
export { sync } from "../jobs/sync/job.ts";
export { transform } from "../jobs/transform/job.ts";
export { wait } from "../jobs/wait/job.ts";
