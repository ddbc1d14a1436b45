import { randomUUID } from "node:crypto";
import type { Key } from "../aws/table.ts";
import { quote } from "../definition/problems.ts";
import { Conflict } from "../errors.ts";
import { noteDeleted } from "../runs/retention.ts";
import { runKey, runListName } from "../runs/run-item.ts";
import type { RunItem } from "../runs/run-item.ts";
import type { Services } from "../services.ts";
import { discardDefinitions, noteDiscard } from "./discards.ts";
import { putInFolder } from "./folders.ts";
import { syncTriggers } from "./live.ts";
import { knownMachines, retireMachine } from "./machine-use.ts";
import { noSuchPipeline, partitionOf, pipelineKey, STILL_THERE } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import type { StoredDefinition } from "./stored-definition.ts";
import { useOf } from "./uses.ts";
import type { VersionItem } from "./versions.ts";

// One conditional write deletes a pipeline. What it had is removed afterwards, by the same call or else by the sweep,
// and its own item goes last, so that its name is not free before then.

export interface DeletionItem extends Key {
  id: string;
  name: string;
  since: number;
}

const PARTITION = "DELETIONS";
const BATCH = 100;
/** Within the gateway's timeout. */
const MOST_MS = 15_000;

/** Gives whether all is removed, and the name is free. */
export async function deletePipeline(services: Services, item: PipelineItem): Promise<boolean> {
  const { table } = services.aws;
  const { id, name } = item;
  const deletion: DeletionItem = { pk: PARTITION, sk: id, id, name, since: services.clock.now() };
  const condition = { when: STILL_THERE, values: { id } };
  for (;;) {
    // Racing deletions share a token, or each would undo the other's.
    const token = { deleting: randomUUID() };
    const { deleting } =
      (await table.set<PipelineItem>(pipelineKey(name), token, { ...condition, unlessSet: true })) ?? {};
    if (!deleting) throw noSuchPipeline(name);
    const use = await useOf(services, item);
    if (use) {
      await table.update(pipelineKey(name), "REMOVE #deleting", condition);
      throw new Conflict(`The pipeline ${quote(name)} cannot be deleted. ${use}`);
    }
    await table.put(deletion);
    const unopposed = { when: "#deleting = :deleting", values: { deleting } };
    if (await table.set<PipelineItem>(pipelineKey(name), { deleted: true }, unopposed)) break;
  }
  // It is deleted, whatever happens to the rest.
  return finishDeletion(services, deletion).catch((error) => (console.error(error), false));
}

export async function dueDeletions({ aws, clock }: Services, leastAge: number): Promise<DeletionItem[]> {
  const items = await aws.table.query<DeletionItem>(PARTITION, "");
  return items.filter(({ since }) => clock.now() - since >= leastAge);
}

/** It is safe to repeat. Gives false if there is more to do. */
export async function finishDeletion(services: Services, { pk, sk, id, name, since }: DeletionItem): Promise<boolean> {
  const { aws, clock } = services;
  const item = await aws.table.get<PipelineItem>(pipelineKey(name));
  if (item?.id === id && item.deleted) {
    const deadline = clock.now() + MOST_MS;
    for await (const work of removals(services, item)) {
      if (clock.now() > deadline) return false;
      await work();
    }
    await aws.table.delete(pipelineKey(name), { when: "#id = :id", values: { id } });
  }
  await aws.table.delete({ pk, sk }, { when: "#since = :since", values: { since } });
  return true;
}

/** Each spares what belongs to a new pipeline of the name, in case a racing call has finished first. */
async function* removals(
  services: Services,
  { id, name, island, draft }: PipelineItem,
): AsyncGenerator<() => Promise<unknown>> {
  const { table } = services.aws;
  const own = { when: "#pipelineId = :id", values: { id } };
  yield () => syncTriggers(services, name);
  yield () => putInFolder(services, island, id, undefined);
  for (const machine of await knownMachines(services, id)) yield () => retireMachine(services, machine);

  yield () => noteDiscard(services, { kind: "pipeline", island, name, owner: id });
  yield () => noteDiscard(services, { kind: "shared", island });
  const discard = (...stored: StoredDefinition[]): Promise<void> =>
    discardDefinitions(services, { kind: "pipeline", island, name }, ...stored);
  yield () => discard(draft.definition);

  const hide = async (run: RunItem): Promise<void> => {
    const copy = run.trial && (await table.get<VersionItem>(runKey(run.id, run.trial)));
    if (copy) await discard(copy.definition, copy.jobs);
    // Noted first, since a hidden run is in no list. The sweep spares a run that is not hidden.
    await noteDeleted(services, run);
    await table.set<RunItem>(runKey(run.id), { hidden: true }, { ...own, remove: ["listName", "listOrder"] });
  };
  let after: string | undefined;
  do {
    const { items, next } = await table.list<RunItem>(runListName(name), { after, limit: BATCH });
    yield () => Promise.all(items.map(hide));
    after = next;
  } while (after);

  // Its versions and notes of parents, and its queue.
  const isEmpty =
    "size(#runs) = :none AND attribute_not_exists(#turn) AND (attribute_not_exists(#backfills) OR size(#backfills) = :none)";
  const ownOrEmpty = { when: `${own.when} OR (${isEmpty})`, values: { id, none: 0 } };
  for await (const { pk, sk, definition, jobs } of table.each<Key & Partial<VersionItem>>(partitionOf(name), "")) {
    if (definition && jobs) yield () => discard(definition, jobs);
    yield () => table.delete({ pk, sk }, ownOrEmpty);
  }
}
