import * as z from "zod";
import { unknownIsland } from "../catalog/examine.ts";
import { deleteJob } from "../catalog/job-users.ts";
import { getJob, jobVersions, listJobs, loadJob, publishJob } from "../catalog/jobs.ts";
import type { JobItem, JobSummary } from "../catalog/jobs.ts";
import { jobSchema } from "../definition/json-schema.ts";
import { nameSchema } from "../definition/name-schema.ts";
import { KINDS } from "../definition/outcomes.ts";
import { refuse } from "../definition/problems.ts";
import { readJob } from "../definition/read-job.ts";
import { readSource } from "../definition/source.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";
import type { HttpResponse } from "./problem.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";

const definition = jobSchema(JOB_SPECS).meta({ id: "Job" });

const summary = z.object({
  name: z.string(),
  island: z.string(),
  module: z.string(),
  type: z.string(),
  kind: z.enum(KINDS),
  description: z.string().optional(),
  version: z.int(),
  publishedAt: z.iso.datetime(),
});
const job = summary.extend({ definition });

function summaryOf(item: JobSummary): z.output<typeof summary> {
  return summary.parse({ ...item, publishedAt: new Date(item.publishedAt).toISOString() });
}

async function jobResponse(services: Services, status: number, item: JobItem): Promise<HttpResponse> {
  const location = { Location: `/v1/jobs/${item.name}?version=${item.version}` };
  return json(status, { ...summaryOf(item), ...(await loadJob(services, item)) }, status === 201 ? location : {});
}

export const JOB_ROUTES: Route[] = [
  defineRoute({
    method: "GET",
    path: "/v1/jobs",
    summary: "Lists the jobs of the catalog by name",
    query: pageQuery.extend({
      q: z.string().max(200).optional().describe("A part of the name, in any case"),
      type: z.enum(JOB_SPECS.map(({ type }) => type)).optional(),
      kind: z.enum(KINDS).optional(),
      island: nameSchema.optional(),
      module: nameSchema.optional(),
    }),
    response: pageSchema(summary),
    statuses: { 200: "A page" },
    handle: async (services, { caller, query: { cursor, limit, ...filter } }) =>
      json(200, pageOf(await listJobs(services, caller, filter, { after: cursor, limit }), summaryOf)),
  }),
  defineRoute({
    method: "POST",
    path: "/v1/jobs",
    summary: "Publishes a job, or its next version",
    body: { schema: definition, yaml: true },
    response: job,
    statuses: {
      200: "It equals the latest version",
      201: "Published",
      409: "The name is taken in another island or module",
      422: "The job has problems",
    },
    async handle(services, { body, authorize }) {
      const source = readSource(body);
      const checked = readJob(source, JOB_SPECS);
      await authorize(checked.island, checked.module);
      // Only now, since this lists the islands that there are.
      const findings = unknownIsland(checked, services.islands);
      if (findings.length > 0) refuse(findings, source.locate);
      const { item, created } = await publishJob(services, checked);
      return jobResponse(services, created ? 201 : 200, item);
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/jobs/{name}",
    summary: "Reads a job; by default its latest version",
    query: z.strictObject({ version: z.coerce.number().int().min(1).optional() }),
    response: job,
    statuses: { 200: "The job", 404: "No such job or version" },
    handle: async (services, { caller, path, query }) =>
      jobResponse(services, 200, await getJob(services, caller, path("name"), query.version)),
  }),
  defineRoute({
    method: "GET",
    path: "/v1/jobs/{name}/versions",
    summary: "Lists a job's versions, the newest first",
    query: pageQuery,
    response: pageSchema(summary),
    statuses: { 200: "A page", 404: "No such job" },
    async handle(services, { caller, path, query: { cursor, limit } }) {
      const { name } = await getJob(services, caller, path("name"));
      return json(200, pageOf(await jobVersions(services, name, { after: cursor, limit }), summaryOf));
    },
  }),
  defineRoute({
    method: "DELETE",
    path: "/v1/jobs/{name}",
    summary: "Deletes a job with all its versions",
    response: z.object({}),
    statuses: { 200: "Deleted", 404: "No such job", 409: "A published pipeline refers to it" },
    async handle(services, { caller, path, authorize }) {
      const { name, island, module } = await getJob(services, caller, path("name"));
      await authorize(island, module);
      await deleteJob(services, name);
      return json(200, {});
    },
  }),
];
