import { randomUUID } from "node:crypto";
import { digest } from "../aws/names.ts";
import type { Key } from "../aws/table.ts";
import { FORMAT } from "../definition/migrations.ts";
import { NAME } from "../definition/name-schema.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote } from "../definition/problems.ts";
import type { Warning } from "../definition/problems.ts";
import type { PipelineFields } from "../definition/schema.ts";
import type { Source } from "../definition/source.ts";
import { Conflict, NotFound, Stale } from "../errors.ts";
import type { Services } from "../services.ts";
import { discardDefinitions } from "./discards.ts";
import { examine, findReferences } from "./examine.ts";
import type { Finder } from "./examine.ts";
import { checkRoom, putInFolder } from "./folders.ts";
import { storeDefinition } from "./stored-definition.ts";
import type { StoredDefinition } from "./stored-definition.ts";
import { warningsToStore } from "./stored-warnings.ts";

export interface Draft {
  description?: string;
  folder?: string;
  definition: StoredDefinition;
  warnings: Warning[];
  updatedAt: number;
  /** New with each save. It also lets a write that the SDK repeats know itself. */
  revision: string;
}

/** What is in force. Publishing sets it all; a rollback only the version; a change of settings all but the version. */
export interface Live extends Pick<PipelineFields, "description" | "schedule"> {
  version: number;
}

export interface PipelineItem extends Key {
  format: number;
  listName: string;
  listOrder: string;
  /** Tells it from a deleted pipeline that had the same name. */
  id: string;
  name: string;
  island: string;
  createdAt: number;
  draft: Draft;
  /** Absent until it is published. */
  live?: Live;
  /** The token of a call that means to delete it. See `holdPipeline`. */
  deleting?: string;
  /** It is gone for all callers, and keeps its name until all that it had is removed. */
  deleted?: boolean;
}

export const PIPELINE_LIST = "PIPELINES";

/** The condition that the item is still the pipeline `:id`. */
export const STILL_THERE = "#id = :id AND attribute_not_exists(#deleted)";

/** Names are unique ignoring case. */
export function partitionOf(name: string): string {
  return `PIPELINE#${name.toLowerCase()}`;
}

export function pipelineKey(name: string): Key {
  return { pk: partitionOf(name), sk: "DRAFT" };
}

export async function draftOf(
  services: Services,
  id: string,
  {
    pipeline,
    warnings,
  }: { pipeline: Pick<Pipeline, "island" | "description" | "folder" | "json">; warnings: Warning[] },
): Promise<Draft> {
  const { island, description, folder } = pipeline;
  const definition = await storeDefinition(services, { id, island }, pipeline.json);
  return {
    description,
    folder,
    definition,
    warnings: warningsToStore(warnings),
    updatedAt: services.clock.now(),
    revision: randomUUID(),
  };
}

export async function createPipeline(services: Services, source: Source, find: Finder): Promise<PipelineItem> {
  const examined = examine(services, source, await findReferences(source, find));
  const { name, island } = examined.pipeline;
  const id = digest(randomUUID(), 16);
  const draft = await draftOf(services, id, examined);
  // The pipeline may be refused yet.
  await discardDefinitions(services, { kind: "pipeline", island, name }, draft.definition);
  await checkRoom(services, island, draft.folder);
  const listed = { listName: PIPELINE_LIST, listOrder: name.toLowerCase() };
  const item: PipelineItem = {
    ...pipelineKey(name),
    ...listed,
    format: FORMAT,
    id,
    name,
    island,
    createdAt: draft.updatedAt,
    draft,
  };
  const when = "attribute_not_exists(pk) OR #draft.#revision = :revision";
  if (!(await services.aws.table.put(item, { when, values: { revision: draft.revision } })))
    throw new Conflict(`The name ${quote(name)} is taken. Names are compared ignoring case.`);
  if (draft.folder) await filePipeline(services, item, draft.folder, { create: true });
  return item;
}

export function noSuchPipeline(name: string): NotFound {
  return new NotFound(`There is no pipeline ${quote(name)}.`);
}

export async function findPipeline({ aws }: Services, name: string): Promise<PipelineItem | undefined> {
  const item = NAME.test(name) ? await aws.table.get<PipelineItem>(pipelineKey(name)) : undefined;
  return item?.deleted ? undefined : item;
}

export async function getPipeline(services: Services, name: string): Promise<PipelineItem> {
  const item = await findPipeline(services, name);
  if (!item) throw noSuchPipeline(name);
  return item;
}

/**
 * Whoever begins to use a pipeline notes that where a deletion looks, and then calls this. A deletion leaves its token,
 * looks, and goes ahead only if the token is still there. So either it sees the use, or it must look again, or this
 * gives false.
 */
export async function holdPipeline(services: Services, name: string, id: string): Promise<boolean> {
  const item = await findPipeline(services, name);
  if (item?.id !== id) return false;
  if (!item.deleting) return true;
  const condition = { when: STILL_THERE, values: { id } };
  return (await services.aws.table.update(pipelineKey(name), "REMOVE #deleting", condition)) !== undefined;
}

/** With no path, it goes to the top. */
export async function filePipeline(
  services: Services,
  { id, name, island }: PipelineItem,
  path: string | undefined,
  options?: { create: boolean },
): Promise<void> {
  await putInFolder(services, island, id, path, options);
  // A pipeline that was deleted meanwhile would keep its folder from ever being empty.
  if ((await findPipeline(services, name))?.id !== id) await putInFolder(services, island, id, undefined);
}

/** With no `revisions`, any draft will do. */
export function checkRevision({ draft }: PipelineItem, revisions?: readonly string[]): void {
  if (revisions && !revisions.includes(draft.revision)) throw new Stale("The draft has been saved since you read it.");
}

/** `revisions` are those that the caller has seen. */
export async function saveDraft(
  services: Services,
  saved: PipelineItem,
  source: Source,
  revisions: readonly string[],
  find: Finder,
): Promise<PipelineItem> {
  const stale = new Stale("The draft has been saved since you read it. Read it again, and apply your edit to that.");
  if (!revisions.includes(saved.draft.revision)) throw stale;
  const examined = examine(services, source, await findReferences(source, find), saved);
  const draft = await draftOf(services, saved.id, examined);
  const isMoved = draft.folder !== saved.draft.folder;
  if (isMoved) await checkRoom(services, saved.island, draft.folder);
  const values = { seen: saved.draft.revision, own: draft.revision };
  const item = await services.aws.table.set<PipelineItem>(
    pipelineKey(saved.name),
    { draft },
    { when: "#draft.#revision IN (:seen, :own)", values },
  );
  if (!item) throw stale;
  if (isMoved) await filePipeline(services, item, draft.folder, { create: true });
  return item;
}

export function descriptionOf({ live, draft }: PipelineItem): string | undefined {
  return (live ?? draft).description;
}
