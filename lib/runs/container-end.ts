import { stepOf } from "../definition/pipeline.ts";
import { resultOfContainer } from "../jobs/runner.ts";
import type { Ticket } from "../jobs/runner.ts";
import type { Services } from "../services.ts";
import { conclude, recordResult } from "./conclude.ts";
import { findRun, isOpen } from "./run-item.ts";

/** The build of an attempt has ended, with `status`. */
export async function containerEnded(services: Services, ticket: Ticket, status: string): Promise<void> {
  const run = await findRun(services, ticket.run);
  if (run?.item.island !== ticket.island) return;
  const step = stepOf(run.pipeline, ticket.step);
  const item = await recordResult(
    services,
    run,
    step,
    ticket.attempt,
    await resultOfContainer(services, ticket, status),
  );
  if (item.attempts === ticket.attempt && isOpen(run)) await conclude(services, run, step, item, item.token);
}
