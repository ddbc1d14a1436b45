import { randomUUID } from "node:crypto";
import { alarmRoleName, arnOf, digest, eventsFunctionName, sitePrefix } from "../aws/names.ts";
import type { Site } from "../aws/names.ts";
import type { Alarm } from "../aws/scheduler.ts";
import type { Key } from "../aws/table.ts";
import { loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { nextTicks } from "../definition/cron.ts";
import { FORMAT } from "../definition/migrations.ts";
import { quote } from "../definition/problems.ts";
import { Conflict } from "../errors.ts";
import { alert } from "../runs/alerts.ts";
import { startVersion } from "../runs/start.ts";
import type { Services } from "../services.ts";
import { dueTicks } from "./due.ts";
import type { Timetable } from "./due.ts";

// The table knows which ticks have been dealt with, and Scheduler is only an alarm for the next. So an alarm that rings
// twice finds nothing due, and one that is lost is made good by the sweep. A tick's run has an id made from the tick.

export interface ScheduleItem extends Key, Omit<Timetable, "cron"> {
  format: number;
  pipeline: string;
  island: string;
  /** The version that its ticks run. */
  version: number;
  /** Absent: the pipeline is started by hand. */
  cron?: string;
  paused: boolean;
  /** The first tick after the cursor, if it is active, and whether the alarm is known to be set for that. */
  next?: number;
  alarmIsSet: boolean;
  revision: string;
}

/** The source of an alarm's event. */
export const ALARM = "stepyard.schedule";

const PARTITION = "SCHEDULES";

function keyOf(pipeline: string): Key {
  return { pk: PARTITION, sk: `PIPELINE#${pipeline.toLowerCase()}` };
}

export function getSchedule({ aws }: Services, pipeline: string): Promise<ScheduleItem | undefined> {
  return aws.table.get<ScheduleItem>(keyOf(pipeline));
}

/** Stores what `change` gives, unless another change came first, in which case it is asked again. Then sets the alarm. */
async function update(
  services: Services,
  pipeline: string,
  change: (item?: ScheduleItem) => Promise<ScheduleItem | undefined>,
): Promise<void> {
  for (;;) {
    const before = await getSchedule(services, pipeline);
    const changed = await change(before);
    if (!changed) return;
    const { cron, timezone, cursor, paused } = changed;
    const [next] = cron && !paused ? nextTicks(cron, timezone, cursor, 1) : [];
    const item = { ...changed, next, alarmIsSet: false, revision: randomUUID() };
    const when = `${before ? "#revision = :read" : "attribute_not_exists(pk)"} OR #revision = :own`;
    if (await services.aws.table.put(item, { when, values: { read: before?.revision, own: item.revision } }))
      return setAlarm(services, item);
  }
}

function alarmOf(site: Site, pipeline: string): Alarm {
  return { group: sitePrefix(site), name: `${pipeline.slice(0, 50)}-${digest(pipeline, 8)}` };
}

async function setAlarm({ aws, site, clock }: Services, { pipeline, next, revision }: ScheduleItem): Promise<void> {
  const alarm = alarmOf(site, pipeline);
  const functionArn = arnOf(site, "lambda", `function:${eventsFunctionName(site)}`);
  const target = {
    functionArn,
    roleArn: arnOf(site, "iam", `role/${alarmRoleName(site)}`),
    input: { source: ALARM, pipeline },
  };
  if (next === undefined) await aws.scheduler.clear(alarm);
  else await aws.scheduler.set(alarm, Math.max(next, clock.now() + 1000), target);
  await aws.table.set<ScheduleItem>(
    keyOf(pipeline),
    { alarmIsSet: true },
    { when: "#revision = :read", values: { read: revision } },
  );
}

/** Makes `cron` the live schedule, whose ticks run this version. New times count from now; a pause stays. */
export function applySchedule(
  services: Services,
  { item: { version }, pipeline }: Version,
  cron?: string,
): Promise<void> {
  const { name, timezone = "UTC", catchUp = "last" } = pipeline;
  return update(services, name, async (before) => {
    if (before ? before.version > version : !cron) return undefined;
    const hasSameTimes = before?.cron === cron && before?.timezone === timezone;
    // The old times may have a tick that is due, but whose alarm has not rung yet.
    if (before && !hasSameTimes) await startDue(services, before);
    const kept = {
      paused: before?.paused ?? false,
      cursor: hasSameTimes ? before.cursor : services.clock.now(),
      resumedAt: before?.resumedAt,
    };
    return {
      ...keyOf(name),
      format: FORMAT,
      pipeline: name,
      island: pipeline.island,
      version,
      cron,
      timezone,
      catchUp,
      ...kept,
      alarmIsSet: false,
      revision: "",
    };
  });
}

export async function removeSchedule(services: Services, pipeline: string): Promise<void> {
  const item = await getSchedule(services, pipeline);
  if (!item) return;
  await services.aws.scheduler.clear(alarmOf(services.site, item.pipeline));
  await services.aws.table.delete(keyOf(pipeline));
}

export function setPaused(services: Services, pipeline: string, paused: boolean): Promise<void> {
  return update(services, pipeline, (item) => {
    if (!item?.cron) throw new Conflict(`The pipeline ${quote(pipeline)} has no published schedule.`);
    return Promise.resolve({
      ...item,
      paused,
      resumedAt: item.paused && !paused ? services.clock.now() : item.resumedAt,
    });
  });
}

/** The alarm has rung. Runs are started before the cursor moves past their ticks, so a crash between loses none. */
export function ring(services: Services, pipeline: string): Promise<void> {
  return update(services, pipeline, async (item) => item && { ...item, cursor: await startDue(services, item) });
}

/** Gives the new cursor. */
async function startDue(services: Services, item: ScheduleItem): Promise<number> {
  const { cron, paused, pipeline } = item;
  if (!cron || paused) return item.cursor;
  const { ticks, cursor, lost } = dueTicks({ ...item, cron }, services.clock.now());
  for (const logicalTime of ticks) {
    await startVersion(
      services,
      await loadVersion(services, pipeline, item.version),
      { logicalTime },
      { key: `tick ${logicalTime}`, facts: { trigger: "schedule" } },
    );
  }
  if (lost !== undefined) {
    const message = `Ticks from ${new Date(lost).toISOString()} on were missed, and catchUp is ${item.catchUp}. A backfill can run them.`;
    await alert(services, { kind: "never-started", pipeline, island: item.island, message });
  }
  return cursor;
}

/** The pipelines whose alarm should have rung, or may not be set. With `all`, every one that has a next tick too. */
export async function schedulesToCheck({ aws, clock }: Services, all: boolean): Promise<string[]> {
  const items = await aws.table.query<ScheduleItem>(PARTITION, "PIPELINE#");
  return items
    .filter(({ next, alarmIsSet }) => !alarmIsSet || (next !== undefined && (all || next <= clock.now())))
    .map(({ pipeline }) => pipeline);
}
