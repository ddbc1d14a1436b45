import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import type { Context } from "aws-lambda";
import * as z from "zod";
import { METRICS } from "../lib/environment/metrics.ts";
import { sitePrefix } from "../lib/environment/names.ts";
import { RUN_CHANGED } from "../lib/runs/announce.ts";
import type { RunChange } from "../lib/runs/announce.ts";
import type { Handler } from "./on-aws.ts";
import type { Platform } from "./wiring.ts";

// Logs and metrics on Lambda. Events, replies and errors' messages can hold documents, task tokens and secrets, so only
// the names picked here are logged.

export type LambdaHandler = (event: unknown, context?: Context) => Promise<unknown>;

const maybe = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);
const name = maybe(z.string());

const subject = z
  .object({
    op: name,
    step: name,
    island: name,
    source: name,
    pipeline: name,
    context: maybe(z.object({ Execution: z.object({ Input: z.object({ run: name }) }) })),
    requestContext: maybe(z.object({ requestId: name, http: z.object({ method: name, path: name }) })),
  })
  .transform(({ context, requestContext, ...names }) => ({
    ...names,
    ...context?.Execution.Input,
    ...requestContext?.http,
    gatewayRequestId: requestContext?.requestId,
  }));

const reply = z.object({ statusCode: z.int() });

/** Every change of a run's status passes through the bus, at least once. */
function watchRuns({ aws: { bus }, site }: Platform, logger: Logger): void {
  const metrics = new Metrics({ namespace: METRICS.namespace, serviceName: sitePrefix(site) });
  const publish = bus.publish.bind(bus);
  bus.publish = async (type, details, from) => {
    await publish(type, details, from);
    // With `from`, it is a caller's event.
    if (from || type !== RUN_CHANGED) return;
    for (const { run, pipeline, island, status } of details as RunChange[]) {
      logger.info("Run changed", { run, pipeline, island, status });
      if (status === "OK" || status === "ERROR")
        metrics.addMetric(METRICS.byStatus[status], MetricUnit.Count, 1).publishStoredMetrics();
    }
  };
}

/** Writes one line for each call, and one for each change of a run. */
export function observed(platform: Platform, handler: Handler): LambdaHandler {
  const logger = new Logger({ serviceName: sitePrefix(platform.site) });
  watchRuns(platform, logger);
  return async (event, context) => {
    if (context) logger.addContext(context);
    const began = platform.clock.now();
    const facts = (): object => ({ ...subject.safeParse(event).data, milliseconds: platform.clock.now() - began });
    try {
      const answer = await handler(event);
      logger.info("Handled", { ...facts(), ...reply.safeParse(answer).data });
      return answer;
    } catch (error) {
      logger.warn("Failed", { ...facts(), errorName: (error as Error).name });
      throw error;
    }
  };
}
