import * as z from "zod";
import type { Pipeline } from "../definition/pipeline.ts";
import { refuse } from "../definition/problems.ts";
import type { Finding } from "../definition/problems.ts";
import { checkUnattended } from "../definition/read.ts";
import { pipelineFields } from "../definition/schema.ts";
import { scheduleSchema } from "../definition/trigger-schema.ts";
import type { Services } from "../services.ts";
import { syncTriggers } from "./live.ts";
import { checkRevision, draftOf, getPipeline, noSuchPipeline, pipelineKey, STILL_THERE } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import { loadDefinition } from "./stored-definition.ts";
import type { StoredDefinition } from "./stored-definition.ts";
import { loadVersion } from "./versions.ts";

export const settingsSchema = z
  .strictObject({
    description: pipelineFields.description.unwrap().nullable().optional().describe("null removes it"),
    schedule: scheduleSchema.nullable().optional().describe("null removes it"),
  })
  .refine((settings) => Object.keys(settings).length > 0, {
    error: "There is nothing to change.\nGive `description`, `schedule` or both.",
  });

type Settings = Record<string, string | null | undefined>;

/** A setting with no value removes its key. */
function merged<T extends object>(value: T, settings: Settings): T {
  const entries = Object.entries({ ...value, ...settings });
  return Object.fromEntries(entries.filter(([key]) => !(key in settings) || typeof settings[key] === "string")) as T;
}

/** Throws if the settings do not fit the definition, as a schedule does not fit a required parameter. */
export async function withSettings(
  services: Services,
  definition: StoredDefinition,
  settings: Settings,
): Promise<Pick<Pipeline, "island" | "description" | "folder" | "json">> {
  const written = merged(await loadDefinition(services, definition), settings);
  const findings: Finding[] = [];
  checkUnattended(written, findings);
  return findings.length > 0 ? refuse(findings) : { ...written, json: JSON.stringify(written) };
}

/** Changes the draft and what is in force in one write. With no `revisions`, it applies to whatever the draft is. */
export async function changeSettings(
  services: Services,
  { id, name }: PipelineItem,
  settings: z.output<typeof settingsSchema>,
  revisions?: readonly string[],
): Promise<PipelineItem> {
  for (;;) {
    const saved = await getPipeline(services, name);
    if (saved.id !== id) throw noSuchPipeline(name);
    checkRevision(saved, revisions);
    const pipeline = await withSettings(services, saved.draft.definition, settings);
    const live = saved.live && merged(saved.live, settings);
    if (live && settings.schedule)
      await withSettings(services, (await loadVersion(services, name, live.version)).item.definition, settings);

    const draft = await draftOf(services, id, { pipeline, warnings: saved.draft.warnings });
    const sameVersion = live ? "#live.#version = :version" : "attribute_not_exists(#live)";
    const when = `${STILL_THERE} AND #draft.#revision IN (:seen, :own) AND ${sameVersion}`;
    const values = { id, seen: saved.draft.revision, own: draft.revision, version: live?.version };
    const item = await services.aws.table.set<PipelineItem>(pipelineKey(name), { draft, live }, { when, values });
    if (!item) continue;
    await syncTriggers(services, name);
    return item;
  }
}
