import { setTimeout as pause } from "node:timers/promises";

/** What a try gives when its conditional write has failed, because someone else wrote first. */
export const LOST_RACE = Symbol("lost race");

const LONGEST_PAUSE_MS = 500;

/**
 * Calls `attempt`, which reads, decides and writes on the condition that nothing has changed, until it wins. There is a
 * pause between tries, so each try after the first must do its own reading.
 */
export async function readChangeWrite<T>(attempt: (isFirst: boolean) => Promise<T | typeof LOST_RACE>): Promise<T> {
  for (let tries = 1; ; tries++) {
    const result = await attempt(tries === 1);
    if (result !== LOST_RACE) return result;
    // Many may write one row at once, as the items of a forEach do when they end together.
    if (tries > 1) await pause(Math.random() * Math.min(2 ** tries, LONGEST_PAUSE_MS));
  }
}
