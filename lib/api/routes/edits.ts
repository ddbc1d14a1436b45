import type * as z from "zod";
import { Stale } from "../../base/errors.ts";
import { InvalidInput } from "../../base/problems.ts";
import { examine, findReferences } from "../../catalog/examine.ts";
import type { Finder } from "../../catalog/examine.ts";
import { saveDraft } from "../../catalog/pipelines.ts";
import { published } from "../../catalog/versions.ts";
import { applyEdits } from "../../core/definition/edit/edit.ts";
import { withTypedParams } from "../../core/definition/params/params.ts";
import { parse } from "../../core/definition/shape.ts";
import { subSource } from "../../core/definition/source.ts";
import type { Source } from "../../core/definition/source.ts";
import type { Services } from "../../runs/services.ts";
import type { PipelineRow } from "../../store/catalog/pipelines.ts";
import { loadDefinition } from "../../store/definitions.ts";
import { editRequest } from "../contract/edits.ts";
import type { EDIT_ROUTES, Edited } from "../contract/edits.ts";
import { reply } from "../handler.ts";
import type { Handlers } from "../handler.ts";
import { revisionsSeen } from "../if-match.ts";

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
  saved: PipelineRow,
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

export const EDIT_HANDLERS: Handlers<typeof EDIT_ROUTES> = {
  async editDraft(services, { pipeline: saved, headers, body, caller }) {
    const { edits, dryRun } = readRequest(body());
    const ifMatch = headers["if-match"];
    const revisions = dryRun && (ifMatch ?? "*") === "*" ? [saved.draft.revision] : revisionsSeen(ifMatch);
    // Before the edits, or a step that someone else has deleted would be reported as the caller's mistake.
    if (!revisions.includes(saved.draft.revision))
      throw new Stale(
        "The draft has been saved since you read it. Read it again, and send the edits that still apply.",
      );

    const result = applyEdits(await loadDefinition(services, saved.draft.definition), edits, services.jobTypes.specs);
    const source = { value: result.definition };
    const find = published(services, caller);
    const { draft } = dryRun ? saved : await saveDraft(services, saved, source, revisions, find);
    const findings = dryRun ? await tryOut(services, saved, source, find) : { warnings: draft.warnings, errors: [] };
    return reply(200, { saved: !dryRun, ...result, ...findings }, { ETag: `"${draft.revision}"` });
  },
};
