import * as z from "zod";
import { nameSchema } from "../../core/definition/name-schema.ts";
import { auditEntry } from "../../core/messages/audit.ts";
import { mayBePosted } from "../../core/messages/event-source.ts";
import { pageQuery, pageSchema } from "./paging.ts";
import { route } from "./route.ts";

const event = z.strictObject({
  island: nameSchema.describe("Only this island's pipelines hear it"),
  source: z.string().min(1).max(256).refine(mayBePosted, { error: "This source is reserved.\nName your own system." }),
  "detail-type": z.string().min(1).max(128),
  detail: z.record(z.string(), z.unknown()).default({}),
});

export const ISLAND_ROUTES = {
  postEvent: route({
    method: "POST",
    path: "/v1/events",
    role: "operator",
    summary: "Sends an event to an island, and so starts those of its pipelines whose pattern it matches",
    body: { schema: event },
    response: z.object({}),
    statuses: { 202: "Taken", 422: "The request has problems" },
  }),
  listAudit: route({
    method: "GET",
    path: "/v1/audit",
    role: "editor",
    summary: "Lists who changed or started what in an island, the newest first",
    query: pageQuery.extend({ island: nameSchema }),
    response: pageSchema(auditEntry),
    statuses: { 200: "A page" },
  }),
};
