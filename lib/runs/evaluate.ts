import { LIMITS } from "../definition/limits.ts";
import { JobFailure } from "../jobs/job.ts";
import { parseDocument } from "../jobs/output.ts";
import { transform } from "../jobs/transform.ts";
import { callWorker } from "../jobs/worker.ts";
import type { Services } from "../services.ts";
import type { JobInput } from "./job-input.ts";
import type { Run } from "./run-item.ts";

/** Room for a cold start and for loading the input, beyond the expression's own limit. */
const SECONDS = 6 * LIMITS.expressionSeconds;

/** Evaluates an expression that is no job's own. It too is users' code, so the island's worker does. Gives JSON text. */
export async function evaluateFor(services: Services, { item }: Run, expr: string, input: JobInput): Promise<string> {
  const limits = { seconds: SECONDS, deadline: services.clock.now() + SECONDS * 1000 };
  const result = await callWorker(services, {
    type: transform.type,
    island: item.island,
    with: { expr },
    ...input,
    ...limits,
  });
  if ("error" in result) throw new JobFailure(result.error.name, result.error.message);
  parseDocument(result.output, "Its value");
  return result.output;
}
