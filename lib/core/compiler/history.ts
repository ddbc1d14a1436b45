import { CALLBACK } from "./states.ts";
import type { State } from "./states.ts";

export const AWS_MOST_EVENTS = 25_000;

/** AWS ends an execution at its limit. The rest is kept for its own faults, each of which costs a retry. */
export const MOST_EVENTS = 24_000;

/** The most history events that one pass through these states writes, retries after AWS's own faults aside. */
export function eventsOf(states: readonly State[]): number {
  return states.reduce((sum, state) => sum + eventsOfState(state), 0);
}

function eventsOfState({ Type, Resource, Retry = [], Branches = [] }: State): number {
  if (Type === "Parallel") return 4 + eventsOf(Branches.flatMap(({ States }) => Object.values(States)));
  if (Type !== "Task") return 2;
  const ownRetries = Retry.slice(0, -1).reduce((sum, { MaxAttempts }) => sum + MaxAttempts, 0);
  return 2 + (1 + ownRetries) * (Resource === CALLBACK ? 4 : 3);
}
