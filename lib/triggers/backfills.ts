import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { digest } from "../aws/names.ts";
import type { Key } from "../aws/table.ts";
import { loadLatest, loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { nextTicks } from "../definition/cron.ts";
import { LIMITS } from "../definition/limits.ts";
import { timeIn } from "../definition/macro.ts";
import { FORMAT } from "../definition/migrations.ts";
import { checkGiven, paramsOfRun } from "../definition/params.ts";
import type { Params } from "../definition/params.ts";
import { quote, refuse } from "../definition/problems.ts";
import { timeSchema } from "../definition/time.ts";
import { Conflict, NotFound } from "../errors.ts";
import { cancelRun } from "../runs/close.ts";
import { noteOpen, strikeOff } from "../runs/open-runs.ts";
import { findRun } from "../runs/run-item.ts";
import type { Run, RunStatus } from "../runs/run-item.ts";
import { startRequest } from "../runs/start-request.ts";
import { overlapOf, runIdOf, startVersion } from "../runs/start.ts";
import type { Services } from "../services.ts";
import type { Timetable } from "./due.ts";
import { getSchedule } from "./schedules.ts";

export const backfillRequest = z.strictObject({
  from: timeSchema.describe("The earliest tick, inclusive"),
  to: timeSchema.describe("The latest tick, inclusive"),
  concurrency: z
    .int()
    .min(1)
    .max(LIMITS.concurrency)
    .default(1)
    .describe("Above 1, its runs are exempt from the overlap policy"),
  version: startRequest.shape.version,
  params: startRequest.shape.params,
  dryRun: z.boolean().optional().describe("Only list the ticks"),
});

type BackfillRequest = z.output<typeof backfillRequest>;

/** The schedule in force when it began. */
type Cadence = Pick<Timetable, "cron" | "timezone">;

export interface BackfillItem extends Key, Cadence {
  format: number;
  id: string;
  pipeline: string;
  island: string;
  version: number;
  /** Whether the request named the version. Format 1 did not say. */
  versionGiven?: boolean;
  params: Params;
  from: number;
  to: number;
  concurrency: number;
  total: number;
  /** The last tick that has been taken up, and those of them whose runs have not ended. */
  cursor: number;
  running: number[];
  ended: Partial<Record<RunStatus, number>>;
  cancelled?: boolean;
  revision: number;
}

function keyOf(id: string): Key {
  return { pk: `BACKFILL#${id}`, sk: "BACKFILL" };
}

function countOf(ended: BackfillItem["ended"]): number {
  return Object.values(ended).reduce((a, b) => a + b, 0);
}

export function hasFinished({ running, ended, total, cancelled }: BackfillItem): boolean {
  return running.length === 0 && (cancelled === true || countOf(ended) === total);
}

export function runOfTick({ id, pipeline }: BackfillItem, tick: number): string {
  return runIdOf(pipeline, `backfill ${id} ${tick}`);
}

/** The ticks of the live schedule in the range. Throws if the version cannot run them all. */
export async function planBackfill(
  services: Services,
  { pipeline }: Version,
  { from, to, params = {} }: BackfillRequest,
): Promise<Cadence & { ticks: number[] }> {
  const { cron, timezone = "UTC" } = (await getSchedule(services, pipeline.name)) ?? {};
  if (!cron) throw new Conflict(`The pipeline ${quote(pipeline.name)} has no schedule, and so no ticks.`);
  const ticks = nextTicks(cron, timezone, from - 1, LIMITS.backfillTicks + 1, to);
  const findings = checkGiven(pipeline, Object.keys(params));
  const fault = (message: string, remedy: string): number =>
    findings.push({ code: "invalid-range", path: ["to"], message, remedy });
  if (ticks.length === 0) fault("The range holds no tick.", "Widen it. Both ends are included.");
  else if (ticks.length > LIMITS.backfillTicks)
    fault(`The range holds more than ${LIMITS.backfillTicks} ticks.`, "Split it.");
  else if ((ticks.at(-1) as number) > services.clock.now())
    fault("The range holds ticks that are still to come.", "End it now at the latest.");
  if (findings.length > 0) refuse(findings);
  paramsOfRun(pipeline, params, timeIn(timezone, to));
  return { cron, timezone, ticks };
}

/** The fields in which a request is not the one that started the backfill. */
function differences(item: BackfillItem, { version, params = {}, ...request }: BackfillRequest): string[] {
  const isSame = {
    from: request.from === item.from,
    to: request.to === item.to,
    concurrency: request.concurrency === item.concurrency,
    version: version === undefined ? !item.versionGiven : version === item.version && item.versionGiven !== false,
    params: isDeepStrictEqual({ ...params }, { ...item.params }),
  };
  return Object.entries(isSame).flatMap(([field, same]) => (same ? [] : [`\`${field}\``]));
}

export async function startBackfill(
  services: Services,
  version: Version,
  request: BackfillRequest,
  idempotencyKey?: string,
): Promise<BackfillItem> {
  const id = idempotencyKey === undefined ? randomUUID() : digest(`${version.item.pipelineId} ${idempotencyKey}`, 32);
  // A repeat is not planned again, since the schedule or the latest version may have changed.
  if (!(await services.aws.table.get(keyOf(id)))) await storeBackfill(services, id, version, request);
  const fields = differences(await getBackfill(services, id), request);
  if (fields.length > 0)
    throw new Conflict(
      `This Idempotency-Key was used for a backfill that differs in ${fields.join(", ")}. Use a new key.`,
    );
  await advanceBackfill(services, id);
  return getBackfill(services, id);
}

async function storeBackfill(
  services: Services,
  id: string,
  version: Version,
  request: BackfillRequest,
): Promise<void> {
  const { from, to, concurrency, params = {} } = request;
  const { name: pipeline, island } = version.pipeline;
  const { ticks, ...cadence } = await planBackfill(services, version, request);
  const progress = { cursor: from - 1, running: [], ended: {}, revision: 0 };
  const item: BackfillItem = {
    ...keyOf(id),
    format: FORMAT,
    id,
    pipeline,
    island,
    version: version.item.version,
    versionGiven: request.version !== undefined,
    params,
    from,
    to,
    concurrency,
    total: ticks.length,
    ...cadence,
    ...progress,
  };
  await noteOpen(services, id, "BACKFILL");
  await services.aws.table.put(item, { when: "attribute_not_exists(pk)" });
}

export async function getBackfill({ aws }: Services, id: string): Promise<BackfillItem> {
  const item = /^[\w-]{1,80}$/.test(id) ? await aws.table.get<BackfillItem>(keyOf(id)) : undefined;
  if (!item) throw new NotFound(`There is no backfill ${quote(id)}.`);
  return item;
}

export async function cancelBackfill(services: Services, id: string): Promise<void> {
  if (!hasFinished(await getBackfill(services, id))) {
    await services.aws.table.update(keyOf(id), "SET #cancelled = :yes ADD #revision :one", {
      values: { yes: true, one: 1 },
    });
  }
  await advanceBackfill(services, id);
}

/**
 * Counts the runs that have ended, takes up as many more ticks as there is room for, and then starts whichever of the
 * ticks that are taken up has no run. It is safe to repeat and to race.
 */
export async function advanceBackfill(services: Services, id: string): Promise<void> {
  for (;;) {
    const item = await services.aws.table.get<BackfillItem>(keyOf(id));
    if (!item || hasFinished(item)) return strikeOff(services, id, "BACKFILL");
    const version = await loadVersion(services, item.pipeline, item.version);
    const runs = await Promise.all(item.running.map((tick) => findRun(services, runOfTick(item, tick))));
    const ended = { ...item.ended };
    for (const run of runs)
      if (run?.item.endedAt !== undefined) ended[run.item.status] = (ended[run.item.status] ?? 0) + 1;
    const open = item.running.filter((_, i) => runs[i]?.item.endedAt === undefined);
    const room = item.cancelled ? 0 : item.concurrency - open.length;
    const more = room > 0 ? nextTicks(item.cron, item.timezone, item.cursor, room, item.to) : [];

    if (more.length > 0 || open.length < item.running.length) {
      const running = [...open, ...more];
      // An upgrade, or a change in a zone's rules, can change the ticks of a range after they were counted.
      const taken = countOf(ended) + running.length;
      const total = more.length < room ? taken : Math.max(item.total, taken);
      const fields = { ended, running, total, cursor: more.at(-1), revision: item.revision + 1 };
      await services.aws.table.set<BackfillItem>(keyOf(id), fields, {
        when: "#revision = :read",
        values: { read: item.revision },
      });
      continue;
    }
    for (const [i, logicalTime] of item.running.entries()) {
      const run = runs[i] ?? (await startTick(services, item, version, logicalTime));
      // Its end brings us here again, for the next.
      if (item.cancelled) return cancelRun(services, run);
    }
    return;
  }
}

/** Whatever the policy that forbids overlap, the run waits: it is never skipped, and replaces nothing. */
async function startTick(services: Services, item: BackfillItem, version: Version, logicalTime: number): Promise<Run> {
  const { id, params, concurrency } = item;
  // Live runs follow the latest version's policy, which an older one may not share.
  const versions = concurrency > 1 ? [] : [version, await loadLatest(services, item.pipeline)];
  const policies = await Promise.all(versions.map(({ pipeline }) => overlapOf(services, pipeline)));
  const waits = policies.some((policy) => policy !== "allow");
  const facts = { trigger: "backfill", backfill: id, overlap: waits ? "queue" : undefined } as const;
  const options = { key: `backfill ${id} ${logicalTime}`, facts, mayOverlap: !waits };
  return (await startVersion(services, version, { logicalTime, params }, options)).run;
}
