import * as z from "zod";
import { examine, findReferences } from "../catalog/examine.ts";
import type { Finder } from "../catalog/examine.ts";
import { getPipeline, saveDraft } from "../catalog/pipelines.ts";
import type { PipelineItem } from "../catalog/pipelines.ts";
import { loadDefinition } from "../catalog/stored-definition.ts";
import { published } from "../catalog/versions.ts";
import { changeSchema, editSchema } from "../definition/edit-schema.ts";
import { applyEdits } from "../definition/edit.ts";
import { withTypedParams } from "../definition/params.ts";
import { InvalidInput } from "../definition/problems.ts";
import { parse } from "../definition/shape.ts";
import { readSource, subSource } from "../definition/source.ts";
import type { Source } from "../definition/source.ts";
import { Stale } from "../errors.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import type { Services } from "../services.ts";
import { definition, revisionsSeen, warnings } from "./pipeline-routes.ts";
import { problemSchema } from "./problem.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";

/** Each edit reads the whole definition, and all must end within the gateway's timeout. */
const MOST_EDITS = 50;

const editRequest = z.strictObject({
  edits: z.array(editSchema).min(1).max(MOST_EDITS),
  dryRun: z.boolean().optional().describe("Show the result, and save nothing"),
});

const edited = z.object({
  saved: z.boolean(),
  definition,
  changes: z.array(changeSchema).describe("One for each edit"),
  warnings,
  errors: problemSchema.shape.errors.describe("In a dry run, why the result could not be saved"),
});

type Edited = z.output<typeof edited>;

function readRequest(source: Source): z.output<typeof editRequest> {
  const request = parse(editRequest, source);
  for (const [i, edit] of request.edits.entries())
    if ("step" in edit)
      edit.step = withTypedParams(subSource(source, ["edits", i, "step"], edit.step)) as typeof edit.step;
  return request;
}

/** A result that cannot be saved is still shown: deleting the first step empties a pipeline, and should list it all. */
async function tryOut(
  services: Services,
  saved: PipelineItem,
  source: Source,
  find: Finder,
): Promise<Pick<Edited, "warnings" | "errors">> {
  try {
    const found = await findReferences(source, find);
    return { warnings: examine(services, source, found, saved).warnings, errors: [] };
  } catch (error) {
    if (error instanceof InvalidInput) return { warnings: [], errors: error.problems };
    throw error;
  }
}

export const EDIT_ROUTES: Route[] = [
  defineRoute({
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
    async handle(services, { path, headers, body, caller }) {
      const saved = await getPipeline(services, path("name"));
      const { edits, dryRun } = readRequest(readSource(body));
      const ifMatch = headers["if-match"];
      const revisions = dryRun && (ifMatch ?? "*") === "*" ? [saved.draft.revision] : revisionsSeen(ifMatch);
      // Before the edits, or a step that someone else has deleted would be reported as the caller's mistake.
      if (!revisions.includes(saved.draft.revision))
        throw new Stale(
          "The draft has been saved since you read it. Read it again, and send the edits that still apply.",
        );

      const result = applyEdits(await loadDefinition(services, saved.draft.definition), edits, JOB_SPECS);
      const source = { value: result.definition };
      const find = published(services, caller);
      const { draft } = dryRun ? saved : await saveDraft(services, saved, source, revisions, find);
      const findings = dryRun ? await tryOut(services, saved, source, find) : { warnings: draft.warnings, errors: [] };
      const view: Edited = { saved: !dryRun, ...result, ...findings };
      return json(200, view, { ETag: `"${draft.revision}"` });
    },
  }),
];
