import * as z from "zod";
import { changeSchema, editSchema } from "../../core/definition/edit/schema.ts";
import { problemSchema } from "./problem.ts";
import { route } from "./route.ts";
import { definitionBody, warningList } from "./shared.ts";

/** Each edit reads the whole definition, and all must end within the gateway's timeout. */
const MOST_EDITS = 50;

export const editRequest = z.strictObject({
  edits: z.array(editSchema).min(1).max(MOST_EDITS),
  dryRun: z.boolean().optional().describe("Show the result, and save nothing"),
});

const edited = z.object({
  saved: z.boolean(),
  definition: definitionBody,
  changes: z.array(changeSchema).describe("One for each edit"),
  warnings: warningList,
  errors: problemSchema.shape.errors.describe("In a dry run, why the result could not be saved"),
});

export type Edited = z.output<typeof edited>;

export const EDIT_ROUTES = {
  editDraft: route({
    method: "POST",
    path: "/v1/pipelines/{name}/edits",
    summary: "Applies a list of edits to the draft, all or none",
    headers: {
      "If-Match": { description: "The ETag of the draft that is edited; only a dry run may omit it", required: false },
    },
    body: { schema: editRequest, yaml: true },
    response: edited,
    statuses: {
      200: "Saved, or for a dry run only shown; with the draft's ETag",
      404: "No such pipeline",
      412: "The draft has changed",
      422: "An edit is refused, or the result has problems",
      428: "No If-Match",
    },
  }),
};
