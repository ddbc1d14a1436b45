import type { Page } from "../aws/table.ts";
import { looksLikeJob } from "../definition/catalog-job.ts";
import { runKey, runListName } from "../runs/run-item.ts";
import type { RunItem } from "../runs/run-item.ts";
import type { Services } from "../services.ts";
import { dueDiscards, noteDiscard, strikeDiscard } from "./discards.ts";
import type { Discard, DiscardItem } from "./discards.ts";
import { eachJobVersion } from "./jobs.ts";
import { findPipeline, PIPELINE_LIST } from "./pipelines.ts";
import type { PipelineItem } from "./pipelines.ts";
import { definitionsPrefix, keysOf, ownerOf } from "./stored-definition.ts";
import { eachVersion } from "./versions.ts";
import type { VersionItem } from "./versions.ts";

// A large definition lies under a prefix of its owner, whose id is never used again. So nothing else can need it, or
// come to need it while it is removed.
//
// Format 1 named an object by its content alone, so several owners may share one. No new item refers to such an object.
// One that nothing refers to now is therefore unused for good, in whatever order the items are read.

type InTime = () => boolean;

const BATCH = 100;
/** The sweep has other work too. */
const MOST_MS = 60_000;
const RETRY_MS = 3_600_000;

export async function removeUnusedDefinitions(services: Services, leastAge: number): Promise<void> {
  const deadline = services.clock.now() + MOST_MS;
  const isInTime = (): boolean => services.clock.now() < deadline;
  const due = await dueDiscards(services, leastAge);
  for (const island of new Set(due.map((note) => note.island))) {
    if (!isInTime()) return;
    // They are put off first, so that one which fails or takes long does not hold up the rest at every sweep.
    const own = due.filter((note) => note.island === island);
    const notes: DiscardItem[] = [];
    for (const note of own) notes.push(await noteDiscard(services, note, RETRY_MS));
    for (const note of notes) {
      if (note.kind === "shared") continue;
      const prefix = definitionsPrefix(island, note.owner);
      if ((await exists(services, note)) || (await services.aws.objects.removeAll(prefix, isInTime)))
        await strikeDiscard(services, note);
    }
    const shared = notes.filter((note) => note.kind === "shared");
    const named = shared.flatMap(({ key }) => key ?? []);
    if (shared.length > 0 && (await removeShared(services, island, named, isInTime)))
      for (const note of shared) await strikeDiscard(services, note);
  }
}

async function exists(
  services: Services,
  { kind, name, owner }: Extract<Discard, { owner: string }>,
): Promise<boolean> {
  if (kind === "pipeline") return (await findPipeline(services, name))?.id === owner;
  return (await keysOfJob(services, name)).some((key) => ownerOf(key) === owner);
}

async function keysOfJob(services: Services, name: string): Promise<string[]> {
  const keys: string[] = [];
  for await (const { definition } of eachJobVersion(services, name)) keys.push(...keysOf(definition));
  return keys;
}

async function* eachListed<T extends { listOrder: string }>({ aws }: Services, list: string): AsyncGenerator<T> {
  let after: string | undefined;
  do {
    const page: Page<T> = await aws.table.list<T>(list, { after, limit: BATCH });
    yield* page.items;
    after = page.next;
  } while (after);
}

/** Gives false if it must look again: time ran out, or only a trial, which will expire, still needs an object. */
async function removeShared(services: Services, island: string, named: string[], isInTime: InTime): Promise<boolean> {
  const { objects } = services.aws;
  const unused = new Set(named);
  for await (const key of objects.list(definitionsPrefix(island))) if (ownerOf(key) === undefined) unused.add(key);
  if (unused.size === 0) return true;

  const older: string[] = [];
  for await (const item of eachListed<PipelineItem>(services, PIPELINE_LIST)) {
    if (item.island !== island || item.format > 1 || item.deleted) continue;
    older.push(item.name);
    for (const key of keysOf(item.draft.definition)) unused.delete(key);
    for await (const { definition, jobs } of eachVersion(services, item.name))
      for (const key of keysOf(definition, jobs)) unused.delete(key);
  }
  const tried = unused.size > 0 ? await keysOfTrials(services, older, isInTime) : new Set<string>();
  if (!tried) return false;
  for (const key of unused) {
    if (!isInTime()) return false;
    if (tried.has(key)) continue;
    // The list of jobs is written after a job's version, so the object itself is asked whose it is.
    const content: unknown = JSON.parse((await objects.find(key)) ?? "null");
    if (!looksLikeJob(content) || !(await keysOfJob(services, content.name)).includes(key)) await objects.delete(key);
  }
  return ![...unused].some((key) => tried.has(key));
}

/** What the trials of format 1 refer to; undefined if time ran out. Those runs are the oldest, and get fewer each day. */
async function keysOfTrials(
  services: Services,
  pipelines: string[],
  isInTime: InTime,
): Promise<Set<string> | undefined> {
  const keys = new Set<string>();
  for (const name of pipelines) {
    for await (const { id, trial, format } of eachListed<RunItem>(services, runListName(name))) {
      if (!isInTime()) return undefined;
      if (format > 1) break;
      const copy = trial && (await services.aws.table.get<VersionItem>(runKey(id, trial)));
      for (const key of copy ? keysOf(copy.definition, copy.jobs) : []) keys.add(key);
    }
  }
  return keys;
}
