import * as z from "zod";
import { nameSchema } from "../definition/name-schema.ts";
import { parse } from "../definition/shape.ts";
import { readJson, tooLarge } from "../definition/source.ts";
import { inputText } from "../runs/start-request.ts";
import { postEvent } from "../triggers/events.ts";
import { mayBePosted } from "../triggers/sources.ts";
import { AUDIT_PREFIX, auditEntry, auditPartition } from "./audit.ts";
import type { AuditItem } from "./audit.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";

/** EventBridge takes 256 KiB for an entry, with its envelope. */
const MOST_DETAIL_BYTES = 240 * 1024;

const event = z.strictObject({
  island: nameSchema.describe("Only this island's pipelines hear it"),
  source: z.string().min(1).max(256).refine(mayBePosted, { error: "This source is reserved.\nName your own system." }),
  "detail-type": z.string().min(1).max(128),
  detail: z.record(z.string(), z.unknown()).default({}),
});

export const ISLAND_ROUTES: Route[] = [
  defineRoute({
    method: "POST",
    path: "/v1/events",
    role: "operator",
    summary: "Sends an event to an island, and so starts those of its pipelines whose pattern it matches",
    body: { schema: event },
    response: z.object({}),
    statuses: { 202: "Taken", 422: "The request has problems" },
    async handle(services, { body, authorize }) {
      const posting = parse(event, readJson(body));
      if (Buffer.byteLength(inputText(posting.detail) ?? "") > MOST_DETAIL_BYTES)
        throw tooLarge(MOST_DETAIL_BYTES, "The detail");
      await authorize(posting.island);
      await postEvent(services, posting);
      return json(202, {});
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/audit",
    role: "editor",
    summary: "Lists who changed or started what in an island, the newest first",
    query: pageQuery.extend({ island: nameSchema }),
    response: pageSchema(auditEntry),
    statuses: { 200: "A page" },
    async handle(services, { query: { island, cursor, limit }, authorize }) {
      await authorize(island);
      const page = await services.aws.table.page<AuditItem>(auditPartition(island), AUDIT_PREFIX, {
        after: cursor,
        limit,
        descending: true,
      });
      return json(
        200,
        pageOf(page, (item) => auditEntry.parse(item)),
      );
    },
  }),
];
