import type { Connection } from "./connections.ts";

/**
 * What an island may use on other AWS services, by key of its configuration. Each job type that needs such a key adds it
 * to this interface, and gives its schema in `ServiceNeeds.grants`.
 */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- The job types fill it in.
export interface ServiceGrants {}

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
  /** By alias: the repository of an image. */
  images?: Readonly<Record<string, string>>;
  /** On a laptop: the folder in which its scripts start. On AWS, the runner is started in it. */
  scripts?: string;
  serviceJobs: ServiceGrants;
  /** The ARN of the role that jobs on EMR Serverless get. */
  jobRole?: string;
}

/** Looks an alias up. What every object has, such as `constructor`, is no grant. */
export function granted<T>(grants: Readonly<Record<string, T>> | undefined, alias: string): T | undefined {
  return grants && Object.hasOwn(grants, alias) ? grants[alias] : undefined;
}
