import type { Site } from "../aws/names.ts";
import { LOCAL, readEnvironments } from "../config.ts";
import type { EnvironmentConfig } from "../config.ts";

export const LOCAL_SITE: Site = { environment: LOCAL, partition: "aws", region: "us-east-1", account: "123456789012" };

export function localConfig(folder: string): EnvironmentConfig | undefined {
  return readEnvironments(folder)[LOCAL];
}

/** With no configuration, any island is accepted. */
export function islandsOf(config: EnvironmentConfig | undefined): string[] | undefined {
  return config && Object.keys(config.islands);
}
