import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { InvalidInput } from "./definition/problems.ts";
import { nameSchema } from "./definition/schema.ts";
import { parse } from "./definition/shape.ts";
import { readSource } from "./definition/source.ts";

export const CONFIG_FILE = "stepyard.config.yaml";

/** The environment of the embedded runtime. */
export const LOCAL = "local";

const island = z.strictObject({
  /** By alias: a function's ARN, or for `local` a module's path. @example { "order-checks": "./checks.mjs" } */
  functions: z.record(nameSchema, z.string().min(1)).default({}),
  /** A folder that is deployed as the working directory of the island's scripts. @example "./scripts" */
  scripts: z.string().optional(),
});

const environment = z.strictObject({
  islands: z.record(
    nameSchema,
    z.preprocess((value) => value ?? {}, island),
  ),
});

export const environmentName = z.string().regex(/^[a-z][a-z0-9]{0,9}$/, {
  error: "This is not a name for an environment.\nUse up to 10 lower-case letters and digits, starting with a letter.",
});

const config = z.strictObject({ environments: z.record(environmentName, environment) });

export type IslandConfig = z.output<typeof island>;
export type EnvironmentConfig = z.output<typeof environment>;

/** The environments that the folder's configuration lists; none if it has no such file. */
export function readEnvironments(folder: string): Record<string, EnvironmentConfig> {
  const file = join(folder, CONFIG_FILE);
  try {
    return existsSync(file) ? parse(config, readSource(readFileSync(file))).environments : {};
  } catch (error) {
    throw error instanceof InvalidInput ? error.inFile(file) : error;
  }
}
