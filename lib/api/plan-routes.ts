import * as z from "zod";
import type { Caller } from "../access.ts";
import { examine, findReferences } from "../catalog/examine.ts";
import { getPipeline } from "../catalog/pipelines.ts";
import { planDefinition, planVersion } from "../catalog/plans.ts";
import { loadDefinition } from "../catalog/stored-definition.ts";
import { loadVersion, published } from "../catalog/versions.ts";
import { isRecord } from "../definition/shape.ts";
import { readSource } from "../definition/source.ts";
import type { Source } from "../definition/source.ts";
import { planSchema } from "../plan/schema.ts";
import type { Plan } from "../plan/schema.ts";
import type { Services } from "../services.ts";
import { demand } from "./guard.ts";
import { definition } from "./pipeline-routes.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";

async function planSource(services: Services, caller: Caller, source: Source): Promise<Plan> {
  return planDefinition(services, examine(services, source, await findReferences(source, published(services, caller))));
}

export const PLAN_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/v1/plan",
    role: "viewer",
    summary: "Gives the warnings and the forecast of a definition, and stores nothing",
    body: { schema: definition, yaml: true },
    response: planSchema,
    statuses: { 200: "The plan", 422: "The definition has problems" },
    async handle(services, { body, caller }) {
      const source = readSource(body);
      // Not `authorize`: this changes nothing, and an editor that calls it at each pause would flood the audit trail.
      if (isRecord(source.value) && typeof source.value.island === "string")
        demand(caller, "viewer", source.value.island);
      return json(200, await planSource(services, caller, source));
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/pipelines/{name}/plan",
    summary: "Gives the warnings and the forecast of the draft, or of a version",
    query: z.strictObject({ version: z.coerce.number().int().min(1).optional() }),
    response: planSchema,
    statuses: {
      200: "The plan",
      404: "No such pipeline or version",
      422: "The draft no longer fits what it refers to",
    },
    async handle(services, { path, query: { version }, caller }) {
      const { name, draft } = await getPipeline(services, path("name"));
      if (version) return json(200, await planVersion(services, await loadVersion(services, name, version)));
      const value: unknown = await loadDefinition(services, draft.definition);
      return json(200, await planSource(services, caller, { value }));
    },
  }),
];
