import { digest } from "../base/digest.ts";
import type { Finder } from "../catalog/examine.ts";
import { candidateOf, holdChildren, identityOf } from "../catalog/versions.ts";
import type { StartRequest } from "../core/messages/start.ts";
import { startVersion } from "../runs/admission/start.ts";
import type { Started } from "../runs/lifecycle/create.ts";
import type { Services } from "../runs/services.ts";
import type { PipelineRow } from "../store/catalog/pipelines.ts";
import { trialName } from "../store/catalog/versions.ts";

/** Runs the draft as it is now. The run keeps a copy of it, which is no version and expires with the run. */
export async function startTrial(
  services: Services,
  saved: PipelineRow,
  request: StartRequest,
  find: Finder,
  call: { idempotencyKey?: string; revisions?: string[] } = {},
): Promise<Started> {
  const candidate = await candidateOf(services, saved, find);
  const { content, pipeline } = candidate;
  await holdChildren(services, candidate);
  const trial = trialName(digest(JSON.stringify(identityOf(candidate)), 32));
  const row = { ...content, version: 0, publishedAt: services.clock.now() };
  const key = call.idempotencyKey && `trial ${call.idempotencyKey}`;
  const rest = call.revisions ?? "*";
  return startVersion(services, { row, pipeline }, request, { key, rest, facts: { trial }, mayOverlap: true });
}
