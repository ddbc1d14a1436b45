import { randomUUID } from "node:crypto";
import { arnOf, eventsFunctionName } from "../aws/names.ts";
import type { Key } from "../aws/table.ts";
import { loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { compilePattern } from "../definition/event-pattern.ts";
import { migrated } from "../definition/migrations.ts";
import { FORMAT } from "../definition/migrations.ts";
import type { Trigger } from "../definition/trigger-schema.ts";
import type { Run, RunItem } from "../runs/run-item.ts";
import type { StartRequest } from "../runs/start-request.ts";
import { startVersion } from "../runs/start.ts";
import type { StartOptions } from "../runs/start.ts";
import type { Services } from "../services.ts";
import { isListed, listedBy } from "./sources.ts";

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

/** What Stepyard itself reads of an event. */
export interface Envelope {
  id: string;
  source: string;
  resources?: string[];
}

interface Posting {
  island: string;
  source: string;
  "detail-type": string;
  detail: object;
}

const PARTITION = "LISTENERS";
const PREFIX = "PIPELINE#";
/** Among an event's `resources`, this and a name keep it to that island. */
const ISLAND_MARK = "stepyard:island:";
const POSTED_MARK = "stepyard:api";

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

/** The event is the input of each run that it starts. */
function startOnEvent(services: Services, event: Envelope, reaches: (island: string) => boolean): Promise<void> {
  const hears = ({ island }: ListenerItem, trigger: Trigger): boolean =>
    "event" in trigger && reaches(island) && compilePattern(trigger.event)(event);
  return startListeners(
    services,
    hears,
    { input: JSON.stringify(event) },
    { key: `event ${event.id}`, facts: { trigger: "event" } },
  );
}

/** An event has come to the bus. Its marks can narrow who hears it, and never widen that. */
export function eventArrived(services: Services, event: Envelope): Promise<void> {
  const { source, resources = [] } = event;
  // The copy of a posted event, or an imitation of one.
  if (resources.includes(POSTED_MARK)) return Promise.resolve();
  const marks = resources.filter((resource) => resource.startsWith(ISLAND_MARK));
  return startOnEvent(
    services,
    event,
    (island) =>
      isListed(listedBy(services.eventSources ?? {}, island), source) &&
      (marks.length === 0 || marks.includes(ISLAND_MARK + island)),
  );
}

/**
 * For the API, which has checked the caller's right to the island. An event on the bus does not say who sent it, so
 * this one goes straight to the events function. The bus gets a copy, for users' own rules.
 */
export async function postEvent({ aws, site, clock }: Services, { island, ...content }: Posting): Promise<void> {
  const resources = [ISLAND_MARK + island, POSTED_MARK];
  await aws.bus.publish(content["detail-type"], [content.detail], { Source: content.source, Resources: resources });
  const time = new Date(clock.now()).toISOString().replace(/\.\d+/, "");
  const { account, region } = site;
  const posted = { version: "0", id: randomUUID(), account, time, region, resources, ...content };
  await aws.functions.send(arnOf(site, "lambda", `function:${eventsFunctionName(site)}`), { island, posted });
}

export function eventPosted(services: Services, island: string, event: Envelope): Promise<void> {
  return startOnEvent(services, event, (listening) => listening === island);
}

/**
 * A run has ended. Those that it starts keep its logical time, and its backfill, so that they too give way to live
 * runs. A chain of them never comes back to a pipeline.
 */
export function runEnded(services: Services, { item }: Run): Promise<void> {
  if (item.trial || services.startsNoFollowers) return Promise.resolve();
  const { id, pipeline, island, status, verdict, logicalTime, backfill, causes = [] } = item;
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
    { key: `after ${id}`, facts: { trigger: "pipeline", causes: chain, backfill } },
  );
}
