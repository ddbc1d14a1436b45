import * as z from "zod";
import { diffOf } from "../catalog/diff.ts";
import type { Side } from "../catalog/diff.ts";
import { goLive } from "../catalog/live.ts";
import { checkRevision, findPipeline, getPipeline } from "../catalog/pipelines.ts";
import { planVersion } from "../catalog/plans.ts";
import { rollBack } from "../catalog/rollback.ts";
import { loadDefinition } from "../catalog/stored-definition.ts";
import { latestVersion, listVersions, loadLatest, loadVersion, publish, published } from "../catalog/versions.ts";
import type { Publication, VersionItem } from "../catalog/versions.ts";
import { quote } from "../definition/problems.ts";
import type { Warning } from "../definition/problems.ts";
import { NotFound } from "../errors.ts";
import { planSchema } from "../plan/schema.ts";
import type { Plan } from "../plan/schema.ts";
import type { Services } from "../services.ts";
import { unheardTriggers, unknownLeaders } from "../triggers/unheard.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";
import { definition, revisionsWanted, warnings } from "./pipeline-routes.ts";
import type { HttpResponse } from "./problem.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";

const summary = z.object({ pipeline: z.string(), version: z.int(), publishedAt: z.iso.datetime() });
const version = summary.extend({
  definition,
  jobs: z.record(z.string(), z.int()).describe("The version that each reference to a job stands for"),
  warnings,
});
const publication = version.extend({ plan: planSchema });

const declared = z.object({
  version: z.int().optional(),
  params: z.array(z.object({ name: z.string(), required: z.boolean(), default: z.string().optional() })),
});

const side = z
  .string()
  .regex(/^(\d{1,9}|draft)$/, { error: "This is not a version.\nGive its number, or `draft`." })
  .transform((text): Side => (text === "draft" ? text : Number(text)));

function numberIn(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new NotFound(`${quote(text)} is not a version number.`);
  return Number(text);
}

function summaryOf({ name, version, publishedAt }: VersionItem): z.output<typeof summary> {
  return { pipeline: name, version, publishedAt: new Date(publishedAt).toISOString() };
}

async function versionResponse(
  services: Services,
  status: number,
  item: VersionItem,
  { plan, notes = [] }: { plan?: Plan; notes?: Warning[] } = {},
): Promise<HttpResponse> {
  const view: z.output<typeof version> = {
    ...summaryOf(item),
    definition: await loadDefinition(services, item.definition),
    jobs: Object.fromEntries(item.jobVersions),
    warnings: [...item.warnings, ...(item.advice ?? []), ...notes],
  };
  return json(
    status,
    { ...view, plan },
    status === 201 ? { Location: `/v1/pipelines/${item.name}/versions/${item.version}` } : {},
  );
}

async function publicationResponse(services: Services, { item, created }: Publication): Promise<HttpResponse> {
  const loaded = await loadVersion(services, item.name, item.version);
  const plan = await planVersion(services, loaded);
  // These are not stored with the version, since the configuration and the other pipelines change.
  const notes = [
    ...unheardTriggers(loaded.pipeline, services.eventSources),
    ...(await unknownLeaders(loaded.pipeline, async (name) => (await findPipeline(services, name))?.island)),
  ];
  return versionResponse(services, created ? 201 : 200, item, { plan, notes });
}

export const VERSION_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/v1/pipelines/{name}/versions",
    summary: "Publishes the draft as a numbered version",
    headers: { "If-Match": { description: "Publish only if the draft still has this ETag", required: false } },
    response: publication,
    statuses: {
      200: "The draft equals the latest version",
      201: "Published",
      404: "No such pipeline",
      412: "The draft has changed",
    },
    async handle(services, { path, headers, caller }) {
      const saved = await getPipeline(services, path("name"));
      checkRevision(saved, revisionsWanted(headers["if-match"]));
      const result = await publish(services, saved, published(services, caller));
      await goLive(services, result.item);
      return publicationResponse(services, result);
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
      const { params } = await loadDefinition(services, (found ?? draft).definition);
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
      return versionResponse(services, 200, (await loadVersion(services, name, numberIn(path("version")))).item);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/versions",
    summary: "Lists versions, the newest first",
    query: pageQuery,
    response: pageSchema(summary),
    statuses: { 200: "A page", 404: "No such pipeline" },
    handle: async (services, { path, query: { cursor, limit } }) =>
      json(200, pageOf(await listVersions(services, path("name"), { after: cursor, limit }), summaryOf)),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/diff",
    summary: "Compares two definitions; by default the latest version with the draft",
    query: z.strictObject({ from: side.optional(), to: side.optional() }),
    response: z.object({ diff: z.string().describe("A unified diff of the two as YAML; empty if they are the same") }),
    statuses: { 200: "The difference", 404: "No such pipeline or version", 409: "It has never been published" },
    async handle(services, { path, query: { from, to = "draft" } }) {
      const saved = await getPipeline(services, path("name"));
      const before = from ?? (await loadLatest(services, saved.name)).item.version;
      return json(200, { diff: await diffOf(services, saved, before, to) });
    },
  }),
  defineRoute({
    method: "POST",
    path: "/v1/pipelines/{name}/versions/{version}/rollback",
    summary: "Publishes this version again as a new one; the description, the schedule and the draft stay",
    response: publication,
    statuses: {
      200: "The latest version is the same already",
      201: "Published",
      404: "No such pipeline or version",
      422: "The version does not fit the schedule",
    },
    async handle(services, { path }) {
      const saved = await getPipeline(services, path("name"));
      return publicationResponse(services, await rollBack(services, saved, numberIn(path("version"))));
    },
  }),
];
