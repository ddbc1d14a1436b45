import { stepOf } from "../../core/definition/pipeline.ts";
import type { Flow } from "../../core/flow/flow.ts";
import type { Admission } from "../../core/flow/slots.ts";
import type { GateRow } from "../../store/runs/gates.ts";
import { replyOf } from "../reply.ts";
import { flowOf, loadRun } from "../run.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";

// A gate is opened by whichever comes second. Both sides write first and read after, so one always sees the other:
//
//   waiter     writes its token        →  reads the journal  →  opens, if the step is decided
//   finisher   appends to the journal  →  reads the tokens   →  opens those that its line decided
//
// Both may open it. The second finds the token closed, which is no error.

export async function waitAtGate(services: Services, id: string, gate: GateRow): Promise<void> {
  if (!(await services.store.gates.saveWaiter(id, gate))) return;
  await openIfDecided(services, flowOf(await loadRun(services, id)), gate);
}

export async function openGates(services: Services, run: Run, flow: Flow, freed: readonly Admission[]): Promise<void> {
  const gates = await services.store.gates.findMany(
    run.row.id,
    freed.map(({ step, item }) => ({ step: step.id, item })),
  );
  await Promise.all(gates.map((gate) => openIfDecided(services, flow, gate)));
}

/**
 * For the sweep. A waiter often opens its own gate before its call has returned, and AWS does not promise that this
 * works. So each decided gate is opened once more here, and then forgotten.
 */
export async function reopenGates(services: Services, run: Run): Promise<void> {
  const flow = flowOf(run);
  for (const gate of await services.store.gates.all(run.row.id)) {
    if (await openIfDecided(services, flow, gate)) await services.store.gates.forget(run.row.id, gate);
  }
}

async function openIfDecided({ aws }: Services, flow: Flow, gate: GateRow): Promise<boolean> {
  const step = stepOf(flow.pipeline, gate.step);
  const { item, token } = gate;
  if (item === undefined ? flow.stateOf(step).status === "WAITING" : item >= flow.slots.admitted(step)) return false;
  await aws.machines.succeed(token, item === undefined ? replyOf(flow, step) : { item });
  return true;
}
