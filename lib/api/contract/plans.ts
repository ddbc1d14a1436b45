import * as z from "zod";
import { comparisonRequest, comparisonSchema } from "../../core/messages/comparison.ts";
import { holdingsSchema } from "../../core/messages/holdings.ts";
import { planSchema } from "../../core/plan/schema.ts";
import { route } from "./route.ts";
import { definitionBody, versionQuery } from "./shared.ts";

const comparing = comparisonRequest.extend({
  environments: z.array(holdingsSchema).default([]).describe("What the islands have, by the caller's configuration"),
  env: z.string().optional().describe("Which of those the files must fit. By default the server's own"),
});

export const PLAN_ROUTES = {
  planDefinition: route({
    method: "POST",
    path: "/v1/plan",
    role: "viewer",
    summary: "Gives the warnings and the forecast of a definition, and stores nothing",
    body: { schema: definitionBody, yaml: true },
    response: planSchema,
    statuses: { 200: "The plan", 422: "The definition has problems" },
  }),
  getPlan: route({
    method: "GET",
    path: "/v1/pipelines/{name}/plan",
    summary: "Gives the warnings and the forecast of the draft, or of a version",
    query: versionQuery,
    response: planSchema,
    statuses: {
      200: "The plan",
      404: "No such pipeline or version",
      422: "The draft no longer fits what it refers to",
    },
  }),
  compare: route({
    method: "POST",
    path: "/v1/comparisons",
    role: "viewer",
    summary: "Says what publishing these files would change, and stores nothing",
    body: { schema: comparing },
    response: comparisonSchema,
    statuses: { 200: "The changes, and the problems of the files", 422: "The request has problems" },
  }),
};
