import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InvalidInput } from "../base/problems.ts";
import type { CheckedAgainst } from "../catalog/examine.ts";
import type { CatalogServices } from "../catalog/services.ts";
import { CONFIG_FILE, LOCAL, readEnvironments } from "../environment/config.ts";
import type { EnvironmentConfig, IslandConfig } from "../environment/config.ts";
import { eventSourcesOf } from "../environment/event-sources.ts";
import type { Site } from "../environment/names.ts";
import type { JobRegistry } from "../workers/registry.ts";

export const LOCAL_SITE: Site = { environment: LOCAL, partition: "aws", region: "us-east-1", account: "123456789012" };

/** The nearest one at or above the folder. A project ends at the top of its repository. */
export function configAbove(folder: string): string | undefined {
  const file = join(folder, CONFIG_FILE);
  if (existsSync(file)) return file;
  const parent = join(folder, "..");
  return existsSync(join(folder, ".git")) || resolve(parent) === resolve(folder) ? undefined : configAbove(parent);
}

/** Its paths start at its own folder, wherever the pipeline is. */
function anchored(island: IslandConfig, folder: string): IslandConfig {
  const path = (text: string): string => (/^[a-z][a-z\d+]+:\/\//i.test(text) ? text : resolve(folder, text));
  const each = <T>(grants: Record<string, T>, change: (value: T) => T): Record<string, T> =>
    Object.fromEntries(Object.entries(grants).map(([alias, value]) => [alias, change(value)]));
  return {
    ...island,
    functions: each(island.functions, path),
    buckets: each(island.buckets, path),
    connections: each(island.connections, (one) => ("duckdb" in one ? { duckdb: path(one.duckdb) } : one)),
    scripts: island.scripts && path(island.scripts),
  };
}

/** The environment `local` of the file that `--config` has `named`, or else of the project that the folder is in. */
export function localConfig(folder: string, jobTypes: JobRegistry, named?: string): EnvironmentConfig | undefined {
  const fault = (message: string, remedy: string): InvalidInput =>
    new InvalidInput([{ file: named, code: "unusable-config", path: "", message, remedy }]);
  if (named !== undefined && !statSync(named, { throwIfNoEntry: false })?.isFile())
    throw fault("There is no such file.", `Give --config the path of a file like ${CONFIG_FILE}.`);
  const file = named ?? configAbove(folder);
  if (file === undefined) return undefined;
  const config = readEnvironments(dirname(file), jobTypes.serviceGrants, basename(file))[LOCAL];
  if (!config && named !== undefined)
    throw fault(`It has no environment "${LOCAL}".`, "Add one: no other configures this machine.");
  if (!config) return undefined;
  const islands = Object.entries(config.islands).map(
    ([name, island]) => [name, anchored(island, dirname(file))] as const,
  );
  return { ...config, islands: Object.fromEntries(islands) };
}

/** With no configuration, any island is accepted. */
export function islandsOf(config: EnvironmentConfig | undefined): string[] | undefined {
  return config && Object.keys(config.islands);
}

/** For a command that checks a definition in this folder, and runs nothing. */
export function checkedLocally(
  folder: string,
  jobTypes: JobRegistry,
  named?: string,
): CheckedAgainst & Pick<CatalogServices, "eventSources"> {
  const config = localConfig(folder, jobTypes, named);
  const eventSources = config && eventSourcesOf(config.islands);
  return { site: LOCAL_SITE, jobTypes, islands: islandsOf(config), variables: config?.variables, eventSources };
}
