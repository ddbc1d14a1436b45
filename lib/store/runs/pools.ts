import type { Key } from "../../aws/table.ts";
import { runKey } from "../keys.ts";
import { LOST_RACE, readChangeWrite } from "../read-change-write.ts";
import { Repository, unlessLaterRetry } from "../repository.ts";

// A pool's row says who holds a slot and who waits. A waiter's token lies with its run, and is written first.

export interface PoolMember {
  run: string;
  /** Its path. */
  unit: string;
  priority: number;
}

export interface Pool {
  size: number;
  holders: PoolMember[];
  /** In the order in which they came. */
  waiting: PoolMember[];
}

export interface PoolToken {
  token: string;
  retry: number;
  /** What the machine is told when the slot is given. */
  reply: object;
}

function keyOf(island: string, pool: string): Key {
  return { pk: `POOL#${island}#${pool}`, sk: "POOL" };
}

function tokenKey({ run, unit }: PoolMember): Key {
  return runKey(run, `POOL#${unit}`);
}

export class Pools extends Repository {
  /** Stores the `pool` that `decide` gives, if it gives one. If another change comes first, it is called again. */
  change<T extends { pool?: Pool }>(island: string, name: string, decide: (pool: Pool) => T): Promise<T> {
    const key = keyOf(island, name);
    return readChangeWrite(async () => {
      const {
        revision = 0,
        size = 0,
        holders = [],
        waiting = [],
      } = (await this.table.get<Pool & { revision: number }>(key)) ?? {};
      const decision = decide({ size, holders, waiting });
      if (!decision.pool) return decision;
      const condition = { when: "attribute_not_exists(pk) OR #revision = :read", values: { read: revision } };
      return (await this.table.put({ ...decision.pool, ...key, revision: revision + 1 }, condition))
        ? decision
        : LOST_RACE;
    });
  }

  /** False if a later retry has left its token. */
  saveToken(member: PoolMember, token: PoolToken): Promise<boolean> {
    return this.table.put({ ...token, ...tokenKey(member) }, unlessLaterRetry(token.retry));
  }

  tokensOf(members: readonly PoolMember[]): Promise<PoolToken[]> {
    return this.table.getMany<PoolToken>(members.map(tokenKey));
  }
}
