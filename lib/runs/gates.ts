import type { Key } from "../aws/table.ts";
import { stepOf } from "../definition/pipeline.ts";
import type { Flow } from "../flow/flow.ts";
import type { Grant } from "../flow/places.ts";
import type { Services } from "../services.ts";
import { replyOf } from "./reply.ts";
import { flowOf, loadRun, runKey } from "./run-item.ts";
import type { Run } from "./run-item.ts";

// A gate is opened by whichever comes second. Both sides write first and read after, so one always sees the other:
//
//   waiter     writes its token  →  reads the log     →  opens, if the step is decided
//   finisher   appends to the log →  reads the tokens  →  opens those that its line decided
//
// Both may open it. The second finds the token closed, which is no error.

interface GateItem extends Key {
  step: string;
  item?: number;
  token: string;
  retry: number;
}

const PREFIX = "GATE#";

function keyOf(run: string, step: string, item?: number): Key {
  return runKey(run, `${PREFIX}${step}${item === undefined ? "" : `#${item}`}`);
}

export async function waitAtGate(services: Services, id: string, waiter: Omit<GateItem, keyof Key>): Promise<void> {
  const gate: GateItem = { ...keyOf(id, waiter.step, waiter.item), ...waiter };
  // A retry has a new token, which a late duplicate of the first call must not overwrite.
  const when = "attribute_not_exists(pk) OR #retry <= :retry";
  if (!(await services.aws.table.put(gate, { when, values: { retry: gate.retry } }))) return;
  await openIfDecided(services, flowOf(await loadRun(services, id)), gate);
}

export async function openGates(services: Services, run: Run, flow: Flow, freed: readonly Grant[]): Promise<void> {
  const gates = await services.aws.table.getMany<GateItem>(
    freed.map(({ step, item }) => keyOf(run.item.id, step.id, item)),
  );
  await Promise.all(gates.map((gate) => openIfDecided(services, flow, gate)));
}

/** An item that has ended has surely passed its gate, so the sweep need not look at it. */
export function forgetGate({ aws }: Services, run: Run, { id }: Grant["step"], item: number): Promise<void> {
  return aws.table.delete(keyOf(run.item.id, id, item));
}

/**
 * For the sweep. A waiter often opens its own gate before its call has returned, and AWS does not promise that this
 * works. So each decided gate is opened once more here, and then forgotten.
 */
export async function reopenGates(services: Services, run: Run): Promise<void> {
  const flow = flowOf(run);
  for (const gate of await services.aws.table.query<GateItem>(runKey(run.item.id).pk, PREFIX)) {
    if (!(await openIfDecided(services, flow, gate))) continue;
    await services.aws.table.delete(
      { pk: gate.pk, sk: gate.sk },
      { when: "#token = :token", values: { token: gate.token } },
    );
  }
}

async function openIfDecided({ aws }: Services, flow: Flow, gate: GateItem): Promise<boolean> {
  const step = stepOf(flow.pipeline, gate.step);
  const { item, token } = gate;
  if (item === undefined ? flow.stateOf(step).status === "WAITING" : item >= flow.places.admitted(step)) return false;
  await aws.machines.succeed(token, item === undefined ? replyOf(flow, step) : { item });
  return true;
}
