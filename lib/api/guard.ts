import { may } from "../access.ts";
import type { Caller, Role } from "../access.ts";
import { islandOfFolder } from "../catalog/folders.ts";
import { getPipeline } from "../catalog/pipelines.ts";
import { quote } from "../definition/problems.ts";
import { NotFound } from "../errors.ts";
import { loadRun } from "../runs/run-item.ts";
import type { Services } from "../services.ts";
import { getBackfill } from "../triggers/backfills.ts";
import { HttpError } from "./problem.ts";

interface Owned {
  /** The start of the paths that are about one such thing, and the parameter that names it. */
  prefix: string;
  parameter: string;
  noun: string;
  islandOf: (services: Services, name: string) => Promise<string>;
}

const OWNED: Owned[] = [
  {
    prefix: "/v1/pipelines/",
    parameter: "name",
    noun: "pipeline",
    islandOf: async (services, name) => (await getPipeline(services, name)).island,
  },
  {
    prefix: "/v1/folders/",
    parameter: "id",
    noun: "folder",
    islandOf: (_, id) => Promise.resolve(islandOfFolder(id)),
  },
  {
    prefix: "/v1/runs/",
    parameter: "id",
    noun: "run",
    islandOf: async (services, id) => (await loadRun(services, id)).item.island,
  },
  {
    prefix: "/v1/backfills/",
    parameter: "id",
    noun: "backfill",
    islandOf: async (services, id) => (await getBackfill(services, id)).island,
  },
];

/** The island of what the path names, if it names something. What the caller may not see is not there. */
export async function islandOfPath(
  services: Services,
  caller: Caller,
  route: string,
  path: (name: string) => string,
): Promise<string | undefined> {
  const owned = OWNED.find(({ prefix }) => route.startsWith(prefix));
  if (!owned) return undefined;
  const name = path(owned.parameter);
  const island = await owned.islandOf(services, name);
  if (!may(caller, "viewer", island)) throw new NotFound(`There is no ${owned.noun} ${quote(name)}.`);
  return island;
}

export function demand(caller: Caller, role: Role, island?: string, module?: string): void {
  if (may(caller, role, island, module)) return;
  const where =
    (island === undefined ? "" : ` in the island ${quote(island)}`) +
    (module === undefined ? "" : ` and the module ${quote(module)}`);
  throw new HttpError(403, `This needs the role ${role}${where}, which no grant gives ${caller.id}.`);
}
