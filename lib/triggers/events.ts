import type { Key } from "../aws/table.ts";
import { FORMAT } from "../catalog/stored-text.ts";
import { loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { compilePattern } from "../definition/event-pattern.ts";
import { migrated } from "../definition/migrations.ts";
import type { Trigger } from "../definition/trigger-schema.ts";
import type { Run, RunItem } from "../runs/run-item.ts";
import type { StartRequest } from "../runs/start-request.ts";
import { startVersion } from "../runs/start.ts";
import type { StartOptions } from "../runs/start.ts";
import type { Services } from "../services.ts";

/** What a pipeline's latest version starts on. */
interface ListenerItem extends Key {
  format: number;
  pipeline: string;
  island: string;
  version: number;
  /** Its triggers, as JSON, since a pattern's keys are users' text. */
  on: string;
}

type AfterPipeline = Extract<Trigger, { pipeline: string }>;

export interface OutsideEvent {
  id: string;
  resources?: string[];
}

const PARTITION = "LISTENERS";
const PREFIX = "PIPELINE#";
const MARK = "stepyard:island:";

/** Among an event's `resources`, this keeps it to one island. */
export function islandMark(island: string): string {
  return MARK + island;
}

export function listenerKey(pipeline: string): Key {
  return { pk: PARTITION, sk: PREFIX + pipeline.toLowerCase() };
}

/** Makes a published version's triggers the live ones, unless a later version's are. */
export async function applyTriggers(
  { aws }: Services,
  { item: { version }, pipeline: { name, island, on = [] } }: Version,
): Promise<void> {
  const unlessLater = { when: "attribute_not_exists(pk) OR #version <= :version", values: { version } };
  const item: ListenerItem = {
    ...listenerKey(name),
    format: FORMAT,
    pipeline: name,
    island,
    version,
    on: JSON.stringify(on),
  };
  await (on.length > 0 ? aws.table.put(item, unlessLater) : aws.table.delete(listenerKey(name), unlessLater));
}

export function removeTriggers({ aws }: Services, pipeline: string): Promise<void> {
  return aws.table.delete(listenerKey(pipeline));
}

function triggersOf({ on, format }: ListenerItem): Trigger[] {
  return migrated({ on: JSON.parse(on) as Trigger[] }, format).on;
}

function isAfter(trigger: Trigger, pipeline: string): trigger is AfterPipeline {
  return "pipeline" in trigger && trigger.pipeline.toLowerCase() === pipeline.toLowerCase();
}

/** By default a KO holds back what follows a success, but does not hide a failure from whoever listens for one. */
function wantsEnd(trigger: AfterPipeline, { status, verdict = "OK" }: RunItem): boolean {
  if (!trigger.status.some((wanted) => wanted === status)) return false;
  return trigger.verdict?.includes(verdict) ?? (status !== "OK" || verdict !== "KO");
}

/** The other pipelines of the island that start when this one ends. */
export async function followersOf({ aws }: Services, pipeline: string, island: string): Promise<string[]> {
  const listeners = await aws.table.query<ListenerItem>(PARTITION, PREFIX);
  return listeners
    .filter((listener) => listener.island === island && listener.pipeline !== pipeline)
    .filter((listener) => triggersOf(listener).some((trigger) => isAfter(trigger, pipeline)))
    .map((listener) => listener.pipeline);
}

/** One that cannot start does not keep the others from it. A repeat finds the runs that there are, by their key. */
async function startListeners(
  services: Services,
  hears: (listener: ListenerItem, trigger: Trigger) => boolean,
  request: StartRequest,
  options: StartOptions,
): Promise<void> {
  const failures: unknown[] = [];
  for await (const listener of services.aws.table.each<ListenerItem>(PARTITION, PREFIX)) {
    if (!triggersOf(listener).some((trigger) => hears(listener, trigger))) continue;
    const start = async (): Promise<unknown> =>
      startVersion(services, await loadVersion(services, listener.pipeline, listener.version), request, options);
    await start().catch((error) => failures.push(error));
  }
  if (failures.length > 0) throw failures[0];
}

/** An event has come to the bus from outside. It is the input of each run that it starts. */
export function eventArrived(services: Services, event: OutsideEvent): Promise<void> {
  const marks = (event.resources ?? []).filter((resource) => resource.startsWith(MARK));
  const hears = ({ island }: ListenerItem, trigger: Trigger): boolean =>
    "event" in trigger &&
    (marks.length === 0 || marks.includes(islandMark(island))) &&
    compilePattern(trigger.event)(event);
  return startListeners(
    services,
    hears,
    { input: JSON.stringify(event) },
    { key: `event ${event.id}`, facts: { trigger: "event" } },
  );
}

/** A run has ended. Those that it starts keep its logical time. A chain of them never comes back to a pipeline. */
export function runEnded(services: Services, { item }: Run): Promise<void> {
  if (item.trial) return Promise.resolve();
  const { id, pipeline, island, status, verdict, logicalTime, causes = [] } = item;
  const chain = [...causes, pipeline];
  const hears = (listener: ListenerItem, trigger: Trigger): boolean =>
    isAfter(trigger, pipeline) &&
    wantsEnd(trigger, item) &&
    listener.island === island &&
    !chain.includes(listener.pipeline);
  const input = JSON.stringify({ run: id, pipeline, status, verdict });
  return startListeners(
    services,
    hears,
    { input, logicalTime },
    { key: `after ${id}`, facts: { trigger: "pipeline", causes: chain } },
  );
}
