import * as z from "zod";
import { deletePipeline } from "../catalog/deletion.ts";
import { folderPath, foldersOf, pathHolding } from "../catalog/folders.ts";
import { createPipeline, descriptionOf, getPipeline, saveDraft } from "../catalog/pipelines.ts";
import type { PipelineItem } from "../catalog/pipelines.ts";
import { searchPipelines } from "../catalog/search.ts";
import type { Filed } from "../catalog/search.ts";
import { changeSettings, settingsSchema } from "../catalog/settings.ts";
import { loadDefinition } from "../catalog/stored-definition.ts";
import { latestVersion, published } from "../catalog/versions.ts";
import { definitionSchema } from "../definition/json-schema.ts";
import { nameSchema } from "../definition/name-schema.ts";
import { isRecord, parse } from "../definition/shape.ts";
import { readJson, readSource } from "../definition/source.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import { warningSchema } from "../runs/report-schema.ts";
import type { Services } from "../services.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";
import { HttpError } from "./problem.ts";
import type { HttpResponse } from "./problem.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";

export const definition = definitionSchema(JOB_SPECS).meta({ id: "Definition" });
const definitionBody = { schema: definition, yaml: true };
export const warnings = z.array(warningSchema);

const summary = z.object({
  name: z.string(),
  island: z.string(),
  description: z.string().optional().describe("The one in force; before the first publishing, the draft's"),
  schedule: z.string().optional().describe("The one in force"),
  folder: z.string().optional().describe("Where it lies now"),
  createdAt: z.iso.datetime(),
  updatedAt: z.iso.datetime(),
});
const pipeline = summary.extend({ latestVersion: z.int().optional(), definition, warnings });
function summaryOf({ item, folder }: Filed): z.output<typeof summary> {
  const { name, island, createdAt, draft, live } = item;
  return {
    name,
    island,
    description: descriptionOf(item),
    schedule: live?.schedule,
    folder,
    createdAt: new Date(createdAt).toISOString(),
    updatedAt: new Date(draft.updatedAt).toISOString(),
  };
}

async function pipelineResponse(services: Services, status: number, item: PipelineItem): Promise<HttpResponse> {
  const { name, draft } = item;
  const [latest, written, folders] = await Promise.all([
    latestVersion(services, name),
    loadDefinition(services, draft.definition),
    foldersOf(services, item.island),
  ]);
  const view: z.output<typeof pipeline> = {
    ...summaryOf({ item, folder: pathHolding(folders, item.id) }),
    latestVersion: latest?.version,
    definition: written,
    warnings: draft.warnings,
  };
  return json(status, view, {
    ETag: `"${draft.revision}"`,
    ...(status === 201 && { Location: `/v1/pipelines/${name}` }),
  });
}

/** Undefined if any draft will do. A shell often eats the quotes of an ETag, so they are optional. */
export function revisionsWanted(ifMatch = "*"): string[] | undefined {
  return ifMatch === "*" ? undefined : ifMatch.split(",").map((tag) => tag.trim().replace(/^"(.*)"$/, "$1"));
}

/** The revisions that a caller may replace. `*` would match a draft that the caller has never seen. */
export function revisionsSeen(ifMatch: string | undefined): string[] {
  const revisions = ifMatch && revisionsWanted(ifMatch);
  if (!revisions) throw new HttpError(428, "Send the draft's ETag as If-Match, so that no one's edit is lost.");
  return revisions;
}

export const PIPELINE_ROUTES: Route[] = [
  defineRoute({
    method: "GET",
    path: "/v1/pipelines",
    summary: "Lists or searches the pipelines that the caller may see, by name",
    query: pageQuery.extend({
      q: z.string().max(200).optional().describe("Words that must all be in the name, the description or the folder"),
      island: nameSchema.optional(),
      folder: folderPath.optional().describe("That folder, and those below it"),
    }),
    response: pageSchema(summary),
    statuses: { 200: "A page" },
    handle: async (services, { caller, query: { cursor, limit, ...search } }) =>
      json(200, pageOf(await searchPipelines(services, caller, search, { after: cursor, limit }), summaryOf)),
  }),
  defineRoute({
    method: "POST",
    path: "/v1/pipelines",
    summary: "Creates a pipeline, as a draft",
    body: definitionBody,
    response: pipeline,
    statuses: { 201: "Created", 409: "The name is taken", 422: "The definition has problems" },
    async handle(services, { body, authorize, caller }) {
      const source = readSource(body);
      // With no island the definition is refused, and with it no more is told of that island than the caller may know.
      if (isRecord(source.value) && typeof source.value.island === "string") await authorize(source.value.island);
      return pipelineResponse(services, 201, await createPipeline(services, source, published(services, caller)));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}",
    summary: "Reads a pipeline's draft",
    response: pipeline,
    statuses: { 200: "The draft, with its ETag", 404: "No such pipeline" },
    handle: async (services, { path }) => pipelineResponse(services, 200, await getPipeline(services, path("name"))),
  }),
  defineRoute({
    method: "PUT",
    path: "/v1/pipelines/{name}",
    summary: "Saves the draft; runs do not change until it is published",
    headers: { "If-Match": { description: "The ETag of the draft that was edited", required: true } },
    body: definitionBody,
    response: pipeline,
    statuses: {
      200: "Saved",
      404: "No such pipeline",
      412: "The draft has changed",
      422: "The definition has problems",
      428: "No If-Match",
    },
    async handle(services, { path, headers, body, caller }) {
      const saved = await getPipeline(services, path("name"));
      const revisions = revisionsSeen(headers["if-match"]);
      return pipelineResponse(
        services,
        200,
        await saveDraft(services, saved, readSource(body), revisions, published(services, caller)),
      );
    },
  }),
  defineRoute({
    method: "PATCH",
    path: "/v1/pipelines/{name}",
    summary: "Changes the description or the schedule at once, and in the draft, with no new version",
    headers: { "If-Match": { description: "Change them only if the draft still has this ETag", required: false } },
    body: { schema: settingsSchema },
    response: pipeline,
    statuses: {
      200: "Changed",
      404: "No such pipeline",
      412: "The draft has changed",
      422: "The request has problems",
    },
    async handle(services, { path, headers, body }) {
      const saved = await getPipeline(services, path("name"));
      const settings = parse(settingsSchema, readJson(body));
      const changed = await changeSettings(services, saved, settings, revisionsWanted(headers["if-match"]));
      return pipelineResponse(services, 200, changed);
    },
  }),
  defineRoute({
    method: "DELETE",
    path: "/v1/pipelines/{name}",
    summary: "Deletes a pipeline, with its versions, history, schedule, triggers and state machines",
    response: z.object({}),
    statuses: {
      200: "Deleted",
      202: "Deleted, but its name is not free until the rest is removed",
      404: "No such pipeline",
      409: "It is referred to, or running",
    },
    async handle(services, { path }) {
      const isDone = await deletePipeline(services, await getPipeline(services, path("name")));
      return json(isDone ? 200 : 202, {});
    },
  }),
];
