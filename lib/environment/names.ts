import { digest } from "../base/digest.ts";

/** Where one copy of Stepyard lives. The stack and the functions both derive the names of its parts from this. */
export interface Site {
  /** Such as `dev`. */
  environment: string;
  partition: string;
  region: string;
  account: string;
}

export type IslandFunction = "control" | "job" | "worker" | "data" | "script";

export function sitePrefix({ environment }: Pick<Site, "environment">): string {
  return `stepyard-${environment}`;
}

/** The hash keeps names short, and keeps an IAM pattern for `finance` from matching the parts of `finance-eu`. */
export function islandPrefix(site: Pick<Site, "environment">, island: string): string {
  return `${sitePrefix(site)}-${island.slice(0, 16)}-${digest(island, 6)}`;
}

export function functionName(site: Site, island: string, part: IslandFunction): string {
  return `${islandPrefix(site, island)}-${part}`;
}

export function runnerName(site: Site, island: string): string {
  return `${islandPrefix(site, island)}-runner`;
}

export const SERVICE_MACHINE_SUFFIX = "-services";

/** A pipeline's machine ends with a hash, so none has this name. */
export function serviceMachineName(site: Site, island: string): string {
  return islandPrefix(site, island) + SERVICE_MACHINE_SUFFIX;
}

/** Role names are shared by all the Regions of an account. */
export function machineRoleName(site: Site, island: string): string {
  return `${islandPrefix(site, island)}-${site.region}`;
}

export function eventsFunctionName(site: Site): string {
  return `${sitePrefix(site)}-events`;
}

export function alarmRoleName(site: Site): string {
  return `${sitePrefix(site)}-alarms-${site.region}`;
}

export function machineName(site: Site, island: string, pipeline: string, version: number, definition: string): string {
  const [prefix, suffix] = [
    `${islandPrefix(site, island)}-`,
    `-v${version}-${digest(`${pipeline}\n${definition}`, 10)}`,
  ];
  return prefix + pipeline.slice(0, 80 - prefix.length - suffix.length) + suffix;
}

export function arnOf({ partition, region, account }: Site, service: string, resource: string): string {
  return `arn:${partition}:${service}:${service === "iam" ? "" : region}:${account}:${resource}`;
}

export function functionArn(site: Site, island: string, part: IslandFunction): string {
  return arnOf(site, "lambda", `function:${functionName(site, island, part)}`);
}

export function consoleUrl(region: string, executionArn: string): string {
  return `https://${region}.console.aws.amazon.com/states/home?region=${region}#/v2/executions/details/${executionArn}`;
}

/** Definitions, documents and logs. The island's job role cannot reach these. */
export function dataPrefix(island: string): string {
  return `data/${island}/`;
}

export const EXCHANGE = "exchange/";

/** What is handed to the island's worker and runner, and what they hand back. It expires. */
export function exchangePrefix(island: string): string {
  return `${EXCHANGE}${island}/`;
}

/** Data jobs' checkpoints, and logs as they grow. The job role writes them, and they last as long as their run, which may be rerun. */
export function checkpointPrefix(island: string): string {
  return `journal/${island}/`;
}

/** No step has this name, so no checkpoint lies there. */
export function liveLogPrefix(island: string, run: string): string {
  return `${checkpointPrefix(island)}${run}/.logs/`;
}

/** Users' code. The job role can only read it. */
export function codePrefix(island: string): string {
  return `code/${island}/`;
}

export const ENVIRONMENTS = "environments/";

/** Python environments, which the job role builds and shares. They expire. */
export function environmentPrefix(island: string): string {
  return `${ENVIRONMENTS}${island}/`;
}

/** Lambda cannot stop a function, so the data function looks here for a signal to stop its job. */
export function stopPrefix(island: string): string {
  return `${exchangePrefix(island)}stop/`;
}
