import * as z from "zod";
import { formatBytes } from "../../base/limits.ts";
import { suggest } from "../../base/problems.ts";
import { MOST_SERVICE_SECONDS } from "../../core/compiler/service-machine.ts";
import type { Progress } from "../../core/compiler/service-machine.ts";
import type { JobSpec } from "../../core/definition/job-spec.ts";
import { granted } from "../../environment/grants.ts";
import type { IslandGrants } from "../../environment/grants.ts";
import { JobFailure } from "../failure.ts";
import type { JobServices } from "../job-services.ts";
import type { JobType } from "../job-type.ts";
import type { JobRequest } from "../request.ts";
import type { ServiceNeeds } from "./needs.ts";

// What the job types that another AWS service runs have in common.

/** How a `.sync` Task ended. */
export interface TaskEnd {
  /** The service's description of its job, as far as there is one. */
  job: unknown;
  /** If it failed: what Step Functions said. */
  failure?: string;
}

export interface ServiceTools {
  services: JobServices;
  /** The same for every call about this attempt. */
  token: string;
  progress: Progress;
  ended?: TaskEnd;
  /** Only what the last call writes is kept. */
  log: (text: string) => void;
  /** Puts a file where the job role can read it, and gives its `s3://` URL. */
  stage: (name: string, text: string) => Promise<string>;
}

export type ServiceMove =
  { task: string; arguments: object; progress?: Progress } | { wait: true; progress: Progress } | { output: string };

export interface ServiceForm<With = unknown> {
  /** One for each service that it may run on. Types that share a service share the object. */
  needs: readonly ServiceNeeds[];
  /** With no `grants`: whether it may in some environment. Absent: always. */
  takes?(settings: With, grants?: IslandGrants): boolean;
  /** It has no `.sync` Task to stop, and must live on to cancel its own work. */
  stopsItself?(settings: With, grants: IslandGrants): boolean;
  /** Runs in the worker: first, and again after each Task or wait. It is safe to repeat. */
  next(request: JobRequest<With>, tools: ServiceTools): Promise<ServiceMove>;
}

/** `job` says how it runs where no service takes it. */
export function withService<With>(job: JobType<With>, form: ServiceForm<With>): JobType<With> {
  const otherwise = (settings: With): JobSpec<With> => ({ ...job, ...job.variant?.(settings) });
  return {
    ...job,
    service: { ...form, otherwise },
    variant: (settings) =>
      (form.takes?.(settings) ?? true)
        ? { form: "callback", mostSeconds: MOST_SERVICE_SECONDS }
        : (job.variant?.(settings) ?? {}),
  };
}

/** A value that YAML may have read as a number or a boolean would lose its leading zeros, so only text is taken. */
export const argumentText = z.string({ error: "This must be text.\nPut it in quotes." }).max(10_000);

export function notHere(what: string): JobFailure {
  return new JobFailure("NotAvailableLocally", `${what}. In a pipeline test, give this step an entry in \`mocks\`.`);
}

export function grantFor<T>(grants: Readonly<Record<string, T>>, alias: string, island: string, key: string): T {
  const found = granted(grants, alias);
  if (found !== undefined) return found;
  const known = Object.keys(grants);
  const remedy = known.length > 0 ? suggest(alias, known) : "Add it to the island's configuration.";
  throw new JobFailure(
    "NotGranted",
    `This environment's \`${key}\` of the island ${island} has no ${alias}. ${remedy}`,
  );
}

/** Shows in the service's console. */
export function jobNameOf({ pipeline, step }: JobRequest): string {
  return `${pipeline}-${step}`.replace(/[^\w-]/g, "_").slice(0, 128);
}

/** Redshift takes no more. A Task's result repeats its request, and must stay under 256 KiB. */
const MOST_REQUEST_BYTES = 96 * 1024;

export function checkRequestSize(what: string, value: unknown): void {
  if (Buffer.byteLength(JSON.stringify(value)) <= MOST_REQUEST_BYTES) return;
  throw new JobFailure("RequestTooLarge", `${what} is larger than the limit of ${formatBytes(MOST_REQUEST_BYTES)}.`);
}
