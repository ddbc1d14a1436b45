import { formatBytes } from "../definition/limits.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { refuse } from "../definition/problems.ts";
import type { Finding, Locate } from "../definition/problems.ts";
import { emit } from "./emit.ts";
import { CALLBACK } from "./states.ts";
import type { Branch, Machine, State, Target } from "./states.ts";

/** AWS takes 1 MB for the whole CreateStateMachine request, in which the definition is an escaped string. */
export const MOST_REQUEST_BYTES = 1024 * 1024 - 4096;
/** AWS ends an execution at 25,000 events. The rest is kept for its own faults, each of which costs a retry. */
export const MOST_EVENTS = 24_000;

export interface Compiled {
  machine: Machine;
  definition: string;
  requestBytes: number;
  /** No run has more history events than this, retries after AWS's own faults aside. */
  mostEvents: number;
}

/** Throws InvalidInput if AWS would refuse the machine, or could end a run of it for its length. */
export function compile(pipeline: Pipeline, target: Target, locate?: Locate): Compiled {
  const machine = emit(pipeline, target);
  const definition = JSON.stringify(machine);
  const requestBytes = new TextEncoder().encode(JSON.stringify(definition)).length;
  const mostEvents = 2 + eventsOf(machine);

  const findings: Finding[] = [];
  if (requestBytes > MOST_REQUEST_BYTES) {
    const message = `The state machine takes ${formatBytes(requestBytes)}, and AWS allows 1 MiB.`;
    findings.push({
      code: "machine-too-large",
      path: ["steps"],
      message,
      remedy: "Shorten the step ids, or split the pipeline.",
    });
  }
  if (mostEvents > MOST_EVENTS) {
    const message = `With every retry used, a run writes ${mostEvents} history events; ${MOST_EVENTS} of AWS's 25000 are available.`;
    findings.push({
      code: "history-too-long",
      path: ["steps"],
      message,
      remedy: "Allow fewer retries, or split the pipeline.",
    });
  }
  if (findings.length > 0) refuse(findings, locate);
  return { machine, definition, requestBytes, mostEvents };
}

function eventsOf({ States }: Branch): number {
  return Object.values(States).reduce((sum, state) => sum + eventsOfState(state), 0);
}

function eventsOfState({ Type, Resource, Retry = [], Branches = [] }: State): number {
  if (Type === "Parallel") return Branches.reduce((sum, branch) => sum + eventsOf(branch), 4);
  if (Type !== "Task") return 2;
  const ownRetries = Retry.slice(0, -1).reduce((sum, { MaxAttempts }) => sum + MaxAttempts, 0);
  return 2 + (1 + ownRetries) * (Resource === CALLBACK ? 4 : 3);
}
