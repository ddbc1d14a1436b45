import { randomUUID } from "node:crypto";
import { loadVersion } from "../catalog/versions.ts";
import { compilePattern } from "../core/definition/event-pattern.ts";
import type { Trigger } from "../core/definition/trigger-schema.ts";
import type { StartRequest } from "../core/messages/start.ts";
import { isListed, listedBy } from "../environment/event-sources.ts";
import { arnOf, eventsFunctionName } from "../environment/names.ts";
import { startVersion } from "../runs/admission/start.ts";
import type { StartOptions } from "../runs/admission/start.ts";
import type { Run } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";
import type { RunRow } from "../store/runs/run-row.ts";
import type { ListenerRow } from "../store/triggers/listeners.ts";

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

/** Among an event's `resources`, this and a name keep it to that island. */
const ISLAND_MARK = "stepyard:island:";
const POSTED_MARK = "stepyard:api";

function isAfter(trigger: Trigger, pipeline: string): trigger is AfterPipeline {
  return "pipeline" in trigger && trigger.pipeline.toLowerCase() === pipeline.toLowerCase();
}

/** By default a KO holds back what follows a success, but does not hide a failure from whoever listens for one. */
function wantsEnd(trigger: AfterPipeline, { status, verdict = "OK" }: RunRow): boolean {
  if (!trigger.status.some((wanted) => wanted === status)) return false;
  return trigger.verdict?.includes(verdict) ?? (status !== "OK" || verdict !== "KO");
}

/** The other pipelines of the island that start when this one ends. */
export async function followersOf({ store }: Services, pipeline: string, island: string): Promise<string[]> {
  const followers: string[] = [];
  for await (const listener of store.listeners.each())
    if (
      listener.island === island &&
      listener.pipeline !== pipeline &&
      listener.on.some((trigger) => isAfter(trigger, pipeline))
    )
      followers.push(listener.pipeline);
  return followers;
}

/** One that cannot start does not keep the others from it. A repeat finds the runs that there are, by their key. */
async function startListeners(
  services: Services,
  hears: (listener: ListenerRow, trigger: Trigger) => boolean,
  request: StartRequest,
  options: StartOptions,
): Promise<void> {
  const failures: unknown[] = [];
  for await (const listener of services.store.listeners.each()) {
    if (listener.paused || !listener.on.some((trigger) => hears(listener, trigger))) continue;
    const start = async (): Promise<unknown> =>
      startVersion(services, await loadVersion(services, listener.pipeline, listener.version), request, options);
    await start().catch((error) => failures.push(error));
  }
  if (failures.length > 0) throw failures[0];
}

/** The event is the input of each run that it starts. */
function startOnEvent(services: Services, event: Envelope, reaches: (island: string) => boolean): Promise<void> {
  const hears = ({ island }: ListenerRow, trigger: Trigger): boolean =>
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
export function startFollowers(services: Services, { row }: Run): Promise<void> {
  if (row.trial || row.parent) return Promise.resolve();
  const { id, pipeline, island, status, verdict, logicalTime, backfill, causes = [] } = row;
  const chain = [...causes, pipeline];
  const hears = (listener: ListenerRow, trigger: Trigger): boolean =>
    isAfter(trigger, pipeline) &&
    wantsEnd(trigger, row) &&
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
