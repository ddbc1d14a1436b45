import * as z from "zod";
import { createPipeline, getPipeline, listPipelines, saveDraft } from "../catalog/pipelines.ts";
import type { PipelineItem } from "../catalog/pipelines.ts";
import { loadText } from "../catalog/stored-text.ts";
import { latestVersion, loadVersion, publish, published } from "../catalog/versions.ts";
import type { VersionItem } from "../catalog/versions.ts";
import { quote } from "../definition/problems.ts";
import { definitionSchema } from "../definition/json-schema.ts";
import type { PipelineFields } from "../definition/schema.ts";
import { isRecord } from "../definition/shape.ts";
import { readSource } from "../definition/source.ts";
import { NotFound, Stale } from "../errors.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import { warningSchema } from "../runs/report-schema.ts";
import type { Services } from "../services.ts";
import { applyTriggers } from "../triggers/events.ts";
import { applySchedule } from "../triggers/schedules.ts";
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
  description: z.string().optional(),
  folder: z.string().optional(),
  createdAt: z.iso.datetime(),
  updatedAt: z.iso.datetime(),
});
const pipeline = summary.extend({ latestVersion: z.int().optional(), definition, warnings });
const version = z.object({
  pipeline: z.string(),
  version: z.int(),
  publishedAt: z.iso.datetime(),
  definition,
  warnings,
});

const declared = z.object({
  version: z.int().optional(),
  params: z.array(z.object({ name: z.string(), required: z.boolean(), default: z.string().optional() })),
});

function summaryOf({
  name,
  island,
  createdAt,
  draft: { description, folder, updatedAt },
}: PipelineItem): z.output<typeof summary> {
  return {
    name,
    island,
    description,
    folder,
    createdAt: new Date(createdAt).toISOString(),
    updatedAt: new Date(updatedAt).toISOString(),
  };
}

async function pipelineResponse(services: Services, status: number, item: PipelineItem): Promise<HttpResponse> {
  const { name, draft } = item;
  const [latest, text] = await Promise.all([latestVersion(services, name), loadText(services, draft.definition)]);
  const view: z.output<typeof pipeline> = {
    ...summaryOf(item),
    latestVersion: latest?.version,
    definition: JSON.parse(text),
    warnings: draft.warnings,
  };
  return json(status, view, {
    ETag: `"${draft.revision}"`,
    ...(status === 201 && { Location: `/v1/pipelines/${name}` }),
  });
}

async function versionResponse(services: Services, status: number, item: VersionItem): Promise<HttpResponse> {
  const view: z.output<typeof version> = {
    pipeline: item.name,
    version: item.version,
    publishedAt: new Date(item.publishedAt).toISOString(),
    definition: JSON.parse(await loadText(services, item.definition)),
    warnings: item.warnings,
  };
  return json(status, view, status === 201 ? { Location: `/v1/pipelines/${item.name}/versions/${item.version}` } : {});
}

/** A shell often eats the quotes of an ETag, so they are optional. */
function revisionsIn(ifMatch: string): string[] {
  return ifMatch.split(",").map((tag) => tag.trim().replace(/^"(.*)"$/, "$1"));
}

/** The revisions that a caller may replace. `*` would match a draft that the caller has never seen. */
export function revisionsSeen(ifMatch: string | undefined): string[] {
  if (!ifMatch || ifMatch === "*")
    throw new HttpError(428, "Send the draft's ETag as If-Match, so that no one's edit is lost.");
  return revisionsIn(ifMatch);
}

export const PIPELINE_ROUTES: Route[] = [
  defineRoute({
    method: "GET",
    path: "/v1/pipelines",
    summary: "Lists pipelines by name",
    query: pageQuery,
    response: pageSchema(summary),
    statuses: { 200: "A page" },
    handle: async (services, { query: { cursor, limit } }) =>
      json(200, pageOf(await listPipelines(services, { after: cursor, limit }), summaryOf)),
  }),
  defineRoute({
    method: "POST",
    path: "/v1/pipelines",
    summary: "Creates a pipeline, as a draft",
    body: definitionBody,
    response: pipeline,
    statuses: { 201: "Created", 409: "The name is taken", 422: "The definition has problems" },
    async handle(services, { body, authorize }) {
      const source = readSource(body);
      // With no island the definition is refused, and with it no more is told of that island than the caller may know.
      if (isRecord(source.value) && typeof source.value.island === "string") await authorize(source.value.island);
      return pipelineResponse(services, 201, await createPipeline(services, source, published(services)));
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
    async handle(services, { path, headers, body }) {
      const saved = await getPipeline(services, path("name"));
      const revisions = revisionsSeen(headers["if-match"]);
      return pipelineResponse(
        services,
        200,
        await saveDraft(services, saved, readSource(body), revisions, published(services)),
      );
    },
  }),
  defineRoute({
    method: "POST",
    path: "/v1/pipelines/{name}/versions",
    summary: "Publishes the draft as a numbered version",
    headers: { "If-Match": { description: "Publish only if the draft still has this ETag", required: false } },
    response: version,
    statuses: {
      200: "The draft equals the latest version",
      201: "Published",
      404: "No such pipeline",
      412: "The draft has changed",
    },
    async handle(services, { path, headers }) {
      const saved = await getPipeline(services, path("name"));
      const ifMatch = headers["if-match"] ?? "*";
      if (ifMatch !== "*" && !revisionsIn(ifMatch).includes(saved.draft.revision))
        throw new Stale("The draft has been saved since you read it.");
      const { item, created } = await publish(services, saved, published(services));
      const live = await loadVersion(services, item.name, item.version);
      await Promise.all([applySchedule(services, live), applyTriggers(services, live)]);
      return versionResponse(services, created ? 201 : 200, item);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/params",
    summary: "Lists the parameters that a version declares; by default the latest, or the draft if there is none",
    query: z.strictObject({ version: z.coerce.number().int().min(1).optional() }),
    response: declared,
    statuses: { 200: "The parameters", 404: "No such pipeline or version" },
    async handle(services, { path, query }) {
      const { name, draft } = await getPipeline(services, path("name"));
      const found = query.version
        ? (await loadVersion(services, name, query.version)).item
        : await latestVersion(services, name);
      const { params } = JSON.parse(await loadText(services, (found ?? draft).definition)) as PipelineFields;
      const view: z.output<typeof declared> = {
        version: found?.version,
        params: Object.entries(params ?? {}).map(([key, value]) => ({
          name: key,
          required: value === null,
          default: value ?? undefined,
        })),
      };
      return json(200, view);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/versions/{version}",
    summary: "Reads a published version",
    response: version,
    statuses: { 200: "The version", 404: "No such version" },
    async handle(services, { path }) {
      const { name } = await getPipeline(services, path("name"));
      if (!/^\d{1,9}$/.test(path("version"))) throw new NotFound(`${quote(path("version"))} is not a version number.`);
      return versionResponse(services, 200, (await loadVersion(services, name, Number(path("version")))).item);
    },
  }),
];
