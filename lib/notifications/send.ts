import { digest } from "../base/digest.ts";
import { granted } from "../environment/grants.ts";
import type { Channel } from "../environment/notifications.ts";
import type { Services } from "../runs/services.ts";
import type { Notice } from "../store/notices.ts";
import { detailsOf } from "./details.ts";
import { MOST_ENTRIES } from "./payloads.ts";
import type { Entry } from "./payloads.ts";
import { post } from "./post.ts";

/** A channel gets this many messages at once in a window. What comes after them waits for the sweep's summary. */
const BURST = { messages: 5, windowMs: 5 * 60_000 };
/** What one sweep takes on for a channel. The next one goes on from there. */
const MOST_PER_SWEEP = { notices: 1000, messages: 5 };
const HOLD_MS = 3 * 60_000;
const RETRY_MS = 24 * 3_600_000;
/** A sent notice outlasts any call that may raise it again. */
const KEEP_MS = 20 * 60_000;

/** The notices of one message, by entry. */
type Batch = Notice[][];

function isOwed(notice: Notice, { name, on }: Channel): boolean {
  return (on?.includes(notice.kind) ?? true) && !notice.sentTo?.includes(name);
}

/** Entries are in the order of their latest notices, so the last word on a pipeline is how it stands now. */
function summaries(notices: readonly Notice[]): Batch[] {
  const groups = new Map<string, Notice[]>();
  for (const notice of notices.slice(0, MOST_PER_SWEEP.notices)) {
    // Each approval needs its own answer, and so its own link.
    const key = notice.kind === "approval" ? notice.id : `${notice.kind} ${notice.pipeline}`;
    const group = groups.get(key) ?? [];
    group.push(notice);
    groups.delete(key);
    groups.set(key, group);
  }
  const left = [...groups.values()];
  const batches: Batch[] = [];
  while (left.length > 0 && batches.length < MOST_PER_SWEEP.messages) batches.push(left.splice(0, MOST_ENTRIES));
  return batches;
}

async function sendBatch(services: Services, island: string, channel: Channel, batch: Batch): Promise<void> {
  const entryOf = async (group: Notice[]): Promise<Entry> => {
    const latest = group.at(-1) as Notice;
    const { kind, pipeline } = latest;
    const runs = group.flatMap(({ run }) => run ?? []);
    return { kind, pipeline, count: group.length, runs, ...(await detailsOf(services, latest)) };
  };
  const notices = batch.flat();
  const id = digest(notices.map((each) => each.id).join("\n"), 32);
  const entries = await Promise.all(batch.map(entryOf));
  await post(services, channel, { id, environment: services.site.environment, island, entries });
  for (const notice of notices) await services.store.notices.noteSent(notice, channel.name);
}

async function serveChannel(services: Services, island: string, channel: Channel, isSweep: boolean): Promise<void> {
  const { store, clock } = services;
  const owed = async (): Promise<Notice[]> => (await store.notices.of(island)).filter((each) => isOwed(each, channel));
  const state = await store.notices.hold(island, channel.name, HOLD_MS);
  if (!state) return;
  const sentAt = (state.sentAt ?? []).filter((at) => at > clock.now() - BURST.windowMs);
  let isFailing = state.isFailing === true;
  const room = (): number => (isFailing ? 0 : BURST.messages - sentAt.length);
  try {
    const notices = isSweep || room() > 0 ? await owed() : [];
    const isSummary = isSweep && notices.length > room();
    const batches = isSummary ? summaries(notices) : notices.slice(0, room()).map((each) => [[each]]);
    for (const batch of batches) {
      await sendBatch(services, island, channel, batch);
      sentAt.push(clock.now());
    }
    if (isSweep) isFailing = false;
  } catch (error) {
    isFailing = true;
    console.error(
      `The channel ${channel.name} of ${island} was not notified, and will be tried again. ${(error as Error).message}`,
    );
  }
  await store.notices.release(island, channel.name, { ...state, sentAt, isFailing });
  // A call that came meanwhile found the channel held, and left its notice to this one.
  if (room() > 0 && (await owed()).length > 0) await serveChannel(services, island, channel, false);
}

export async function sendNotices(services: Services, island: string, isSweep = false): Promise<void> {
  const channels = granted(services.channels, island) ?? [];
  await Promise.all(channels.map((channel) => serveChannel(services, island, channel, isSweep)));
}

async function sweepIsland(services: Services, island: string, channels: readonly Channel[]): Promise<void> {
  const { store, clock, aws } = services;
  await sendNotices(services, island, true);
  const unsent = (notice: Notice): string[] => channels.filter((each) => isOwed(notice, each)).map(({ name }) => name);
  const over = (await store.notices.of(island)).filter(
    (notice) => clock.now() - notice.at >= (unsent(notice).length > 0 ? RETRY_MS : KEEP_MS),
  );
  const dead = [...new Set(over.flatMap(unsent))];
  if (dead.length > 0) {
    const about = { kind: "undelivered", island };
    const message = `After a day of tries, notifications were dropped for: ${dead.join(", ")}. The sweep's log says why.`;
    await aws.topic.publish(`Stepyard: ${island} could not be notified`, { ...about, message }, about);
  }
  for (const notice of over) await store.notices.remove(notice);
}

/** Sends summaries, tries again what has failed, and forgets what is over. No island waits for another's webhook. */
export async function sweepNotices(services: Services): Promise<void> {
  const islands = Object.entries(services.channels ?? {});
  const results = await Promise.allSettled(
    islands.map(([island, channels]) => sweepIsland(services, island, channels)),
  );
  for (const result of results) if (result.status === "rejected") throw result.reason;
}
