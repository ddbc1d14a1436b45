import type * as z from "zod";
import type { SyncTask } from "../../core/compiler/service-machine.ts";
import type { IslandConfig } from "../../environment/config.ts";
import { arnOf } from "../../environment/names.ts";
import type { Site } from "../../environment/names.ts";

// What the stack must make for a job type that another AWS service runs. It is plain data, so no job imports the CDK.

/** An IAM statement that allows something. */
export interface Right {
  actions: string[];
  resources: string[];
  conditions?: Record<string, unknown>;
}

/** An island, as the stack knows it. */
export interface IslandSetup {
  site: Site;
  config: Partial<IslandConfig>;
  /** The ARN of its job role. */
  jobRole: string;
}

export interface ServiceRights {
  /** For the island's service machine, which starts, watches and stops the jobs. */
  machine?: Right[];
  /** For the job role, under which users' code runs, and the worker reads results and logs. */
  job?: Right[];
  /** The service may take on the job role, for work on these resources. */
  trusted?: { principal: string; sourceArns: string[] };
}

export interface ServiceNeeds {
  /** The keys that it adds to an island's configuration. Their types are added to `ServiceGrants`. */
  grants?: z.ZodRawShape;
  /** The Task with which the service machine runs its jobs. Absent if the worker polls instead. */
  task?: SyncTask;
  /** Undefined if the island is granted nothing on the service. */
  rightsOf(island: IslandSetup): ServiceRights | undefined;
}

/** `actions` are separated by spaces. With no resources it allows nothing. */
export function allow(
  service: string,
  actions: string,
  resources: readonly string[],
  conditions?: Right["conditions"],
): Right[] {
  if (resources.length === 0) return [];
  return [
    { actions: actions.split(" ").map((action) => `${service}:${action}`), resources: [...resources], conditions },
  ];
}

/** Step Functions makes this rule when it creates a machine with the Task, and refuses the machine if it may not. */
export function allowManagedRule(site: Site, name: string): Right[] {
  return allow("events", "PutRule PutTargets DescribeRule", [
    arnOf(site, "events", `rule/StepFunctionsGetEventsFor${name}Rule`),
  ]);
}
