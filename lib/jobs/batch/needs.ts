import * as z from "zod";
import type { SyncTask } from "../../core/compiler/service-machine.ts";
import { nameSchema } from "../../core/definition/name-schema.ts";
import { awsName } from "../../environment/aws-name.ts";
import { arnOf } from "../../environment/names.ts";
import { allow, allowManagedRule } from "../../job-kit/services/needs.ts";
import type { ServiceNeeds } from "../../job-kit/services/needs.ts";

declare module "../../environment/grants.ts" {
  interface ServiceGrants {
    /** By alias: a Batch queue and job definition. @example { score: { queue: "spot", definition: "score:3" } } */
    batchJobs: Record<string, { queue: string; definition: string }>;
  }
}

export const BATCH_LOG_GROUP = "/aws/batch/job";

const batchJob = z.strictObject({
  queue: awsName("the name of a queue", /^[\w-]{1,128}$/),
  definition: awsName("the name of a job definition, or NAME:REVISION", /^[\w-]{1,128}(:\d+)?$/),
});

export const BATCH_TASK: SyncTask = {
  name: "batch",
  api: "batch:submitJob",
  fields: ["JobName", "JobQueue", "JobDefinition", "Parameters", "ContainerOverrides"],
  notStarted: ["Batch.TooManyRequestsException"],
};

export const BATCH_NEEDS: ServiceNeeds = {
  grants: { batchJobs: z.record(nameSchema, batchJob).default({}) },
  task: BATCH_TASK,
  rightsOf({ site, config }) {
    const jobs = Object.values(config.batchJobs ?? {});
    if (jobs.length === 0) return undefined;
    const arn = (resource: string): string => arnOf(site, "batch", resource);
    const submitted = jobs.flatMap(({ queue, definition }) => [
      `job-queue/${queue}`,
      `job-definition/${definition}`,
      ...(definition.includes(":") ? [] : [`job-definition/${definition}:*`]),
    ]);
    // The group is shared by the whole account, but a stream's name starts with that of its job definition.
    const streams = jobs.map(({ definition }) =>
      arnOf(site, "logs", `log-group:${BATCH_LOG_GROUP}:log-stream:${definition.split(":")[0]}/*`),
    );
    return {
      machine: [
        ...allow("batch", "SubmitJob", [...submitted, "job/*"].map(arn)),
        ...allow("batch", "TerminateJob", [arn("job/*")]),
        // IAM has no resource for this action.
        ...allow("batch", "DescribeJobs", ["*"]),
        ...allowManagedRule(site, "BatchJobs"),
      ],
      job: allow("logs", "GetLogEvents", streams),
    };
  },
};
