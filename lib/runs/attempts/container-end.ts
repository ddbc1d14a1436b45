import { resultOfContainer } from "../../workers/container.ts";
import type { Ticket } from "../../workers/container.ts";
import { deliverResult } from "../results/notify.ts";
import { findRun } from "../run.ts";
import type { Services } from "../services.ts";
import { refOf, unitOf } from "../unit.ts";

/** The build of an attempt, or its execution of the service machine, has ended, with `status`. */
export async function containerEnded(services: Services, ticket: Ticket, status: string): Promise<void> {
  const run = await findRun(services, ticket.run);
  if (run?.row.island !== ticket.island) return;
  const unit = unitOf(run.pipeline, ticket);
  const { attempt } = ticket;
  const result = await resultOfContainer(services, ticket, status);
  if (await deliverResult(services, run, unit, attempt, result))
    await services.store.units.forgetWork(refOf(run, unit), attempt);
}
