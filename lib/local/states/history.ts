import type { Clock } from "../../base/clock.ts";
import { QUOTAS, StatesError } from "./language.ts";

export interface HistoryEvent {
  id: number;
  type: string;
  at: number;
  /** For an event that enters or leaves a state. */
  state?: string;
}

/** An execution's events, without their data. */
export class History {
  readonly events: HistoryEvent[] = [];

  constructor(private readonly clock: Clock) {}

  /** Gives the event's id. The last id is kept for the event that ends the execution. */
  add(type: string, state?: string): number {
    if (this.events.length >= QUOTAS.events - 1 && !type.startsWith("Execution")) {
      throw new StatesError(
        "States.Runtime",
        `The execution reached the maximum number of history events (${QUOTAS.events}).`,
      );
    }
    return this.events.push({ id: this.events.length + 1, type, at: this.clock.now(), state });
  }
}
