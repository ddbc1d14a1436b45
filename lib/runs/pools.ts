import { setTimeout as pause } from "node:timers/promises";
import type { Key } from "../aws/table.ts";
import type { Reply } from "../compiler/protocol.ts";
import { LIMITS } from "../definition/limits.ts";
import type { Services } from "../services.ts";
import { needsNoWork } from "./kept.ts";
import { itemEnded } from "./progress.ts";
import { isOpen, loadRun, runKey } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { getUnit, settle } from "./unit-item.ts";
import { nameOf, pathOf } from "./unit.ts";
import type { Unit } from "./unit.ts";

// A pool is a gate that the runs of an island share. Its item says who holds a place and who waits; a waiter's token
// lies with its run, and is written first.

interface Member {
  run: string;
  unit: string;
  priority: number;
}

interface Members {
  size: number;
  holders: Member[];
  /** In the order in which they came. */
  waiting: Member[];
}

interface PoolItem extends Key, Members {
  revision: number;
}

interface TokenItem extends Key {
  token: string;
  retry: number;
  reply: Reply | object;
}

function tokenKey({ run, unit }: Member): Key {
  return runKey(run, `POOL#${unit}`);
}

function memberOf(run: Run, unit: Unit): Member {
  return { run: run.item.id, unit: pathOf(nameOf(unit)), priority: unit.step.priority };
}

const isSame = (a: Member, b: Member): boolean => a.run === b.run && a.unit === b.unit;

/** Applies the change, gives out free places, and tells those who got one. A repeat changes nothing, and tells all. */
async function change(
  { aws }: Services,
  island: string,
  pool: string,
  apply: (members: Members) => Members,
): Promise<Members> {
  const key = { pk: `POOL#${island}#${pool}`, sk: "POOL" };
  for (let tries = 0; ; tries++) {
    if (tries > 1) await pause(Math.random() * Math.min(2 ** tries, 500));
    const { revision = 0, ...stored } = (await aws.table.get<PoolItem>(key)) ?? { size: 0, holders: [], waiting: [] };
    const { size, holders, waiting } = apply(stored);
    const admitted = waiting.toSorted((a, b) => b.priority - a.priority).slice(0, Math.max(size - holders.length, 0));
    const members: Members = {
      size,
      holders: [...holders, ...admitted],
      waiting: waiting.filter((member) => !admitted.includes(member)),
    };
    const isRepeat =
      size === stored.size &&
      admitted.length === 0 &&
      holders.length === stored.holders.length &&
      waiting.length === stored.waiting.length;
    const item: PoolItem = { ...key, ...members, revision: revision + 1 };
    if (
      !isRepeat &&
      !(await aws.table.put(item, {
        when: "attribute_not_exists(pk) OR #revision = :read",
        values: { read: revision },
      }))
    )
      continue;
    const tokens = await aws.table.getMany<TokenItem>((isRepeat ? holders : admitted).map(tokenKey));
    await Promise.all(tokens.map(({ token, reply }) => aws.machines.succeed(token, reply)));
    return members;
  }
}

function without(gone: (member: Member) => boolean): (members: Members) => Members {
  return ({ size, holders, waiting }) => ({
    size,
    holders: holders.filter((each) => !gone(each)),
    waiting: waiting.filter((each) => !gone(each)),
  });
}

export async function joinPool(
  services: Services,
  run: Run,
  unit: Unit,
  waiter: Pick<TokenItem, "token" | "retry">,
): Promise<void> {
  const { island } = run.item;
  const pool = unit.step.pool as string;
  const [me, reply] = [memberOf(run, unit), { item: unit.item }];
  const size = services.grantsOf(island).poolSize(pool);
  // A pool that is not there is the step's own ERROR, which its job's call gives.
  if (size === undefined || size === Infinity || (await needsNoWork(services, run, unit)))
    return services.aws.machines.succeed(waiter.token, reply);
  const token: TokenItem = { ...tokenKey(me), ...waiter, reply };
  if (
    !(await services.aws.table.put(token, {
      when: "attribute_not_exists(pk) OR #retry <= :retry",
      values: { retry: waiter.retry },
    }))
  )
    return;

  const { holders, waiting } = await change(services, island, pool, ({ holders, waiting }) => {
    const mayJoin = waiting.length < LIMITS.poolWaiters && ![...holders, ...waiting].some((each) => isSame(each, me));
    return { size, holders, waiting: mayJoin ? [...waiting, me] : waiting };
  });
  let { outcome } = (await getUnit(services, run, unit)) ?? {};
  if (!outcome && ![...holders, ...waiting].some((each) => isSame(each, me))) {
    const message = `${LIMITS.poolWaiters} steps are already waiting for the pool ${pool}. Enlarge it, or start fewer runs at once.`;
    ({ outcome } = await settle(services, run, unit, "ERROR", { name: "PoolFull", message }));
    await itemEnded(services, run, unit, "ERROR");
  }
  // A late duplicate must not take a place that nothing would give back.
  if (outcome || !isOpen(await loadRun(services, run.item.id))) await leavePool(services, run, unit);
  // The job's call finds the outcome, runs nothing, and reports it like any other.
  if (outcome) await services.aws.machines.succeed(waiter.token, reply);
}

export async function leavePool(services: Services, run: Run, unit: Unit): Promise<void> {
  const { pool, forEach } = unit.step;
  const me = memberOf(run, unit);
  // The end of a whole forEach step also takes out any of its items that were cut short.
  const isMine = (member: Member): boolean =>
    isSame(member, me) || (forEach !== undefined && member.run === me.run && member.unit.startsWith(`${me.unit}/`));
  if (pool) await change(services, run.item.island, pool, without(isMine));
}

/** For a run that has ended, gives back all its places. For one that is open, tells the holders of its pools again. */
export async function settlePools(services: Services, run: Run): Promise<void> {
  const gone = without((member) => !isOpen(run) && member.run === run.item.id);
  for (const pool of new Set(run.pipeline.steps.flatMap((step) => step.pool ?? [])))
    await change(services, run.item.island, pool, gone);
}
