import { work, workerCall } from "../lib/jobs/worker.ts";
import type { Services } from "../lib/services.ts";
import { onAws } from "./on-aws.ts";
import type { Handler } from "./on-aws.ts";

/** Runs a job's body under its island's job role. */
export function workerHandler(services: Services): Handler {
  return async (event) => work(services, workerCall.parse(event));
}

export const handler = onAws(workerHandler);
