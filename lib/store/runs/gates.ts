import type { Key } from "../../aws/table.ts";
import { runKey } from "../keys.ts";
import { Repository, unlessLaterRetry } from "../repository.ts";

/** The token of a step, or of an item, that waits at its gate. */
export interface GateRow {
  step: string;
  item?: number;
  token: string;
  retry: number;
}

type GateName = Pick<GateRow, "step" | "item">;

const PREFIX = "GATE#";

function keyOf(run: string, { step, item }: GateName): Key {
  return runKey(run, `${PREFIX}${step}${item === undefined ? "" : `#${item}`}`);
}

export class Gates extends Repository {
  /** False if a later retry waits there. */
  saveWaiter(run: string, gate: GateRow): Promise<boolean> {
    return this.table.put({ ...gate, ...keyOf(run, gate) }, unlessLaterRetry(gate.retry));
  }

  /** Those of them at which something waits. */
  findMany(run: string, gates: readonly GateName[]): Promise<GateRow[]> {
    return this.table.getMany<GateRow>(gates.map((gate) => keyOf(run, gate)));
  }

  all(run: string): Promise<GateRow[]> {
    return this.table.query<GateRow>(runKey(run).pk, PREFIX);
  }

  /** Given a token, it spares a waiter that has come since. */
  forget(run: string, { token, ...gate }: GateName & { token?: string }): Promise<void> {
    return this.table.delete(keyOf(run, gate), token ? { when: "#token = :token", values: { token } } : {});
  }
}
