import { digest } from "../aws/names.ts";
import type { StartRequest } from "../runs/start-request.ts";
import { startVersion } from "../runs/start.ts";
import type { Started } from "../runs/start.ts";
import type { Services } from "../services.ts";
import type { Finder } from "./examine.ts";
import type { PipelineItem } from "./pipelines.ts";
import { candidateOf, holdChildren, identityOf } from "./versions.ts";

/** Runs the draft as it is now. The run keeps a copy of it, which is no version and expires with the run. */
export async function startTrial(
  services: Services,
  saved: PipelineItem,
  request: StartRequest,
  find: Finder,
  call: { idempotencyKey?: string; revisions?: string[] } = {},
): Promise<Started> {
  const candidate = await candidateOf(services, saved, find);
  const { content, pipeline } = candidate;
  await holdChildren(services, candidate);
  const trial = `TRIAL#${digest(JSON.stringify(identityOf(candidate)), 32)}`;
  // The copy gets its key when the run gets its id.
  const item = { ...content, pk: "", sk: "", version: 0, publishedAt: services.clock.now() };
  const key = call.idempotencyKey && `trial ${call.idempotencyKey}`;
  const rest = call.revisions ?? "*";
  return startVersion(services, { item, pipeline }, request, { key, rest, facts: { trial }, mayOverlap: true });
}
