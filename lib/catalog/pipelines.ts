import { randomUUID } from "node:crypto";
import { digest } from "../aws/names.ts";
import type { Key, Page, PageRequest } from "../aws/table.ts";
import { NAME } from "../definition/name-schema.ts";
import { quote } from "../definition/problems.ts";
import type { Warning } from "../definition/problems.ts";
import type { Source } from "../definition/source.ts";
import { Conflict, NotFound, Stale } from "../errors.ts";
import type { Services } from "../services.ts";
import { examine, findChildren } from "./examine.ts";
import type { Examined, FindChild } from "./examine.ts";
import { FORMAT, storeText } from "./stored-text.ts";
import type { StoredText } from "./stored-text.ts";

export interface Draft {
  description?: string;
  folder?: string;
  /** The definition as JSON, and a hash of that. */
  definition: StoredText;
  hash: string;
  warnings: Warning[];
  updatedAt: number;
  /** New with each save. It also lets a write that the SDK repeats know itself. */
  revision: string;
}

export interface PipelineItem extends Key {
  format: number;
  listName: string;
  listOrder: string;
  name: string;
  island: string;
  createdAt: number;
  draft: Draft;
}

const LIST = "PIPELINES";

/** Names are unique ignoring case. */
export function partitionOf(name: string): string {
  return `PIPELINE#${name.toLowerCase()}`;
}

function keyOf(name: string): Key {
  return { pk: partitionOf(name), sk: "DRAFT" };
}

async function draftOf(services: Services, { pipeline, warnings }: Examined): Promise<Draft> {
  const { island, description, folder } = pipeline;
  const definition = await storeText(services, island, "definitions", pipeline.json);
  return {
    description,
    folder,
    definition,
    hash: digest(pipeline.json, 32),
    warnings,
    updatedAt: services.clock.now(),
    revision: randomUUID(),
  };
}

export async function createPipeline(services: Services, source: Source, find: FindChild): Promise<PipelineItem> {
  const examined = examine(services, source, await findChildren(source, find));
  const { name, island } = examined.pipeline;
  const draft = await draftOf(services, examined);
  const listed = { listName: LIST, listOrder: name.toLowerCase() };
  const item: PipelineItem = {
    ...keyOf(name),
    ...listed,
    format: FORMAT,
    name,
    island,
    createdAt: draft.updatedAt,
    draft,
  };
  const when = "attribute_not_exists(pk) OR #draft.#revision = :revision";
  if (await services.aws.table.put(item, { when, values: { revision: draft.revision } })) return item;
  throw new Conflict(`The name ${quote(name)} is taken. Names are compared ignoring case.`);
}

export async function getPipeline({ aws }: Services, name: string): Promise<PipelineItem> {
  const item = NAME.test(name) ? await aws.table.get<PipelineItem>(keyOf(name)) : undefined;
  if (!item) throw new NotFound(`There is no pipeline ${quote(name)}.`);
  return item;
}

/** `revisions` are those that the caller has seen. */
export async function saveDraft(
  services: Services,
  saved: PipelineItem,
  source: Source,
  revisions: readonly string[],
  find: FindChild,
): Promise<PipelineItem> {
  const stale = new Stale("The draft has been saved since you read it. Read it again, and apply your edit to that.");
  if (!revisions.includes(saved.draft.revision)) throw stale;
  const examined = examine(services, source, await findChildren(source, find), saved);
  const draft = await draftOf(services, examined);
  const values = { seen: saved.draft.revision, own: draft.revision };
  const item = await services.aws.table.set<PipelineItem>(
    keyOf(saved.name),
    { draft },
    { when: "#draft.#revision IN (:seen, :own)", values },
  );
  if (!item) throw stale;
  return item;
}

export function listPipelines({ aws }: Services, page: PageRequest): Promise<Page<PipelineItem>> {
  return aws.table.list<PipelineItem>(LIST, page);
}
