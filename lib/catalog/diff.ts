import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { stringify } from "yaml";
import { Conflict } from "../errors.ts";
import type { Services } from "../services.ts";
import type { PipelineItem } from "./pipelines.ts";
import { loadDefinition } from "./stored-definition.ts";
import { loadVersion } from "./versions.ts";

export type Side = number | "draft";

/** Comparing takes quadratic time at worst, and must end within the gateway's timeout. */
const MOST_MS = 10_000;

/** A unified diff of the two definitions as YAML; empty if they are the same. The order of keys does not count. */
export async function diffOf(services: Services, { name, draft }: PipelineItem, from: Side, to: Side): Promise<string> {
  const yamlOf = async (side: Side): Promise<string> => {
    const { definition } = side === "draft" ? draft : (await loadVersion(services, name, side)).item;
    return stringify(await loadDefinition(services, definition), { lineWidth: 0, sortMapEntries: true });
  };
  const [before, after] = await Promise.all([yamlOf(from), yamlOf(to)]);
  if (before === after) return "";
  const options = { context: 3, timeout: MOST_MS, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(`${name}@${from}`, `${name}@${to}`, before, after, undefined, undefined, options);
  if (patch === undefined) throw new Conflict("These differ too much to be compared here. Read each of them.");
  return patch;
}
