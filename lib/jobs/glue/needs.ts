import * as z from "zod";
import type { SyncTask } from "../../core/compiler/service-machine.ts";
import { nameSchema } from "../../core/definition/name-schema.ts";
import { awsName } from "../../environment/aws-name.ts";
import { arnOf } from "../../environment/names.ts";
import { allow } from "../../job-kit/services/needs.ts";
import type { ServiceNeeds } from "../../job-kit/services/needs.ts";

declare module "../../environment/grants.ts" {
  interface ServiceGrants {
    /** By alias: a Glue job's name. @example { compact: "finance-compact" } */
    glueJobs: Record<string, string>;
  }
}

export const GLUE_TASK: SyncTask = {
  name: "glue",
  api: "glue:startJobRun",
  fields: ["JobName", "Arguments"],
  notStarted: ["Glue.ConcurrentRunsExceededException", "Glue.ThrottlingException"],
};

export const GLUE_NEEDS: ServiceNeeds = {
  grants: { glueJobs: z.record(nameSchema, awsName("the name of a Glue job", /^[^*?$:\p{Cc}]{1,255}$/u)).default({}) },
  task: GLUE_TASK,
  rightsOf({ site, config }) {
    const jobs = Object.values(config.glueJobs ?? {}).map((name) => arnOf(site, "glue", `job/${name}`));
    if (jobs.length === 0) return undefined;
    return { machine: allow("glue", "StartJobRun GetJobRun GetJobRuns BatchStopJobRun", jobs) };
  },
};
