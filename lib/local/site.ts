import { LOCAL, readEnvironments } from "../environment/config.ts";
import type { EnvironmentConfig } from "../environment/config.ts";
import type { Site } from "../environment/names.ts";
import type { JobRegistry } from "../workers/registry.ts";

export const LOCAL_SITE: Site = { environment: LOCAL, partition: "aws", region: "us-east-1", account: "123456789012" };

export function localConfig(folder: string, jobTypes: JobRegistry): EnvironmentConfig | undefined {
  return readEnvironments(folder, jobTypes.serviceGrants)[LOCAL];
}

/** With no configuration, any island is accepted. */
export function islandsOf(config: EnvironmentConfig | undefined): string[] | undefined {
  return config && Object.keys(config.islands);
}
