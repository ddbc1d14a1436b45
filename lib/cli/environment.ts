import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { InvalidInput, quote, suggest } from "../base/problems.ts";
import type { CheckedAgainst } from "../catalog/examine.ts";
import type { CatalogServices } from "../catalog/services.ts";
import type { Holdings } from "../core/messages/holdings.ts";
import { CONFIG_FILE, LOCAL, readEnvironments } from "../environment/config.ts";
import type { EnvironmentConfig } from "../environment/config.ts";
import { eventSourcesOf } from "../environment/event-sources.ts";
import { granted } from "../environment/grants.ts";
import { holdingsOf } from "../environment/holdings.ts";
import { configAbove, islandsOf, LOCAL_SITE, localConfig } from "../local/site.ts";
import { JOB_TYPES } from "../workers/built-in.ts";

/** What says which environment a definition must fit. */
export interface EnvironmentOptions {
  config?: string;
  env?: string;
}

/** Those of the project that the folder is in. Throws unless they include the one that was asked for. */
function environmentsFor(folder: string, { config, env }: EnvironmentOptions): Record<string, EnvironmentConfig> {
  const file = config ?? configAbove(folder);
  const fault = (message: string, remedy: string): InvalidInput =>
    new InvalidInput([{ file, code: "unusable-config", path: "", message, remedy }]);
  if (file !== undefined && !existsSync(file))
    throw fault("There is no such file.", `Give --config the path of a file like ${CONFIG_FILE}.`);
  const all = file === undefined ? {} : readEnvironments(dirname(file), JOB_TYPES.serviceGrants, basename(file));
  if (env === undefined || granted(all, env)) return all;
  const names = Object.keys(all);
  const remedy = names.length > 0 ? suggest(env, names) : `Add it to ${CONFIG_FILE}, or name a file with --config.`;
  throw fault(`No environment ${quote(env)} is configured.`, remedy);
}

/** For a command that judges a definition in this folder by itself. */
export function checkedIn(
  folder: string,
  options: EnvironmentOptions,
): CheckedAgainst & Pick<CatalogServices, "eventSources" | "holdings"> {
  const { env } = options;
  const config =
    env === undefined ? localConfig(folder, JOB_TYPES, options.config) : environmentsFor(folder, options)[env];
  return {
    site: LOCAL_SITE,
    jobTypes: JOB_TYPES,
    islands: islandsOf(config),
    variables: config?.variables,
    eventSources: config && eventSourcesOf(config.islands),
    holdings: config && holdingsOf(env ?? LOCAL, config),
  };
}

export interface Configured {
  environments: Holdings[];
  env?: string;
}

/** For a command that has a server judge. With no `env`, that picks the environment of its own name. */
export function configuredIn(folder: string, options: EnvironmentOptions): Configured {
  const { env } = options;
  const wanted = Object.entries(environmentsFor(folder, options)).filter(([name]) => name === (env ?? name));
  return { environments: wanted.map(([name, config]) => holdingsOf(name, config)), env };
}
