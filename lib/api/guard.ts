import { NotFound } from "../base/errors.ts";
import { quote } from "../base/problems.ts";
import { islandOfFolder } from "../catalog/folders.ts";
import { getPipeline } from "../catalog/pipelines.ts";
import type { Role } from "../core/messages/roles.ts";
import { may } from "../environment/access.ts";
import type { Caller } from "../environment/access.ts";
import { loadRun } from "../runs/run.ts";
import type { Run } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";
import type { PipelineRow } from "../store/catalog/pipelines.ts";
import type { BackfillRow } from "../store/triggers/backfills.ts";
import { getBackfill } from "../triggers/backfills.ts";
import { HttpError } from "./problem.ts";

/** By the start of a path: reads the thing that its first parameter names. */
const SUBJECTS = {
  async pipelines(services: Services, name: string): Promise<{ island: string; pipeline: PipelineRow }> {
    const pipeline = await getPipeline(services, name);
    return { island: pipeline.island, pipeline };
  },
  async runs(services: Services, id: string): Promise<{ island: string; run: Run }> {
    const run = await loadRun(services, id);
    return { island: run.row.island, run };
  },
  async backfills(services: Services, id: string): Promise<{ island: string; backfill: BackfillRow }> {
    const backfill = await getBackfill(services, id);
    return { island: backfill.island, backfill };
  },
  folders: (_: Services, id: string): Promise<{ island: string }> => Promise.resolve({ island: islandOfFolder(id) }),
};

type Collection = keyof typeof SUBJECTS;

/** What the guard hands to the handler of a route with this path. */
export type SubjectOf<Path> = Path extends `/v1/${infer Name extends Collection}/{${string}`
  ? Awaited<ReturnType<(typeof SUBJECTS)[Name]>>
  : unknown;

/** Reads what the path names, if it names something. What the caller may not see is not there. */
export async function subjectOf(
  services: Services,
  caller: Caller,
  route: string,
  path: Record<string, string | undefined>,
): Promise<{ island: string } | undefined> {
  const [, collection = "", parameter = ""] = /^\/v1\/(\w+)\/\{(\w+)\}/.exec(route) ?? [];
  if (!Object.hasOwn(SUBJECTS, collection)) return undefined;
  const name = path[parameter] ?? "";
  const subject = await SUBJECTS[collection as Collection](services, name);
  if (!may(caller, "viewer", subject.island))
    throw new NotFound(`There is no ${collection.slice(0, -1)} ${quote(name)}.`);
  return subject;
}

export function demand(caller: Caller, role: Role, island?: string, module?: string): void {
  if (may(caller, role, island, module)) return;
  const where =
    (island === undefined ? "" : ` in the island ${quote(island)}`) +
    (module === undefined ? "" : ` and the module ${quote(module)}`);
  throw new HttpError(403, `This needs the role ${role}${where}, which no grant gives ${caller.id}.`);
}
