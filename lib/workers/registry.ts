import * as z from "zod";
import type { JobSpec } from "../core/definition/job-spec.ts";
import type { ServiceGrants } from "../environment/grants.ts";
import type { JobType } from "../job-kit/job-type.ts";
import type { ServiceNeeds } from "../job-kit/services/needs.ts";

/** Every `type` that a definition may use, but for those that hold other steps. */
export class JobRegistry {
  /** In the order of their names. */
  readonly specs: readonly JobSpec[];
  /** What the types need on other AWS services, each once. */
  readonly serviceNeeds: readonly ServiceNeeds[];
  /** The keys that they add to an island's configuration. */
  readonly serviceGrants: z.ZodObject;
  private readonly runnable: ReadonlyMap<string | undefined, JobType>;

  constructor(types: readonly (JobType | JobSpec)[]) {
    this.specs = types.toSorted((a, b) => (a.type < b.type ? -1 : 1));
    this.runnable = new Map(types.filter((job) => "run" in job).map((job) => [job.type, job]));
    this.serviceNeeds = [...new Set(this.specs.flatMap(({ type }) => this.find(type)?.service?.needs ?? []))];
    this.serviceGrants = z.object(
      Object.fromEntries(this.serviceNeeds.flatMap(({ grants = {} }) => Object.entries(grants))),
    );
  }

  /** Undefined too for a type that runs nothing, such as `approval` or `loop`. */
  find(type: string | undefined): JobType | undefined {
    return this.runnable.get(type);
  }

  named(type: string | undefined): JobType {
    const job = this.find(type);
    if (!job) throw new Error(`There is no job type ${type}.`);
    return job;
  }

  /** The grants on other services that an island's configuration holds, with an empty one for each that it lacks. */
  serviceGrantsIn(config: object): ServiceGrants {
    return this.serviceGrants.parse(config) as unknown as ServiceGrants;
  }
}
