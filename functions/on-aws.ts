import { fileURLToPath } from "node:url";
import * as z from "zod";
import { grantSchema } from "../lib/access.ts";
import { Aws } from "../lib/aws/connection.ts";
import { DEFAULT_GROUPS_CLAIM, DEFAULT_RETENTION_DAYS, granted } from "../lib/config.ts";
import { connectionSchema } from "../lib/connections.ts";
import { Evaluator } from "../lib/jobs/evaluator.ts";
import { JobFailure } from "../lib/jobs/job.ts";
import { serviceGrantsSchema } from "../lib/service-grants.ts";
import type { Services } from "../lib/services.ts";
import { SystemClock } from "../lib/time/clock.ts";
import type { LambdaHandler } from "./telemetry.ts";

export type Handler = (event: unknown) => Promise<unknown>;

const json = <T>(schema: z.ZodType<T>): z.ZodType<T> =>
  z.preprocess((text: string) => JSON.parse(text) as unknown, schema);

/** What the stack tells each function. */
const variables = z.object({
  STEPYARD_SITE: json(
    z.object({ environment: z.string(), partition: z.string(), region: z.string(), account: z.string() }),
  ),
  STEPYARD_TABLE: z.string().default(""),
  STEPYARD_BUCKET: z.string(),
  STEPYARD_BUS: z.string().default(""),
  STEPYARD_ISLANDS: json(z.array(z.string())).default([]),
  STEPYARD_EVENT_SOURCES: json(z.record(z.string(), z.array(z.string()))).default({}),
  STEPYARD_TOPIC: z.string().default(""),
  STEPYARD_RETENTION_DAYS: z.coerce.number().default(DEFAULT_RETENTION_DAYS),
  STEPYARD_ACCESS: json(z.array(grantSchema)).default([]),
  STEPYARD_GROUPS_CLAIM: z.string().default(DEFAULT_GROUPS_CLAIM),
  // Of the function's own island: for `job`; for `worker` and the runner; for `worker`; for `control` and `job`.
  STEPYARD_FUNCTIONS: json(z.record(z.string(), z.string())).default({}),
  STEPYARD_SECRETS: json(z.record(z.string(), z.string())).default({}),
  STEPYARD_HOSTS: json(z.array(z.string())).default([]),
  STEPYARD_POOLS: json(z.record(z.string(), z.number())).default({}),
  STEPYARD_BUCKETS: json(z.record(z.string(), z.string())).default({}),
  STEPYARD_CONNECTIONS: json(z.record(z.string(), connectionSchema)).default({}),
  STEPYARD_SERVICES: json(serviceGrantsSchema).default(serviceGrantsSchema.parse({})),
  STEPYARD_JOB_ROLE: z.string().optional(),
  STEPYARD_DATA_MEMORY: z.coerce.number().optional(),
});

export type Variables = Partial<Record<keyof z.output<typeof variables>, string>>;

export function awsServices(folder = process.cwd()): Services {
  const env = variables.parse(process.env);
  // The SDK's default is to wait for ever. Only a call to a job may take long, and that has a deadline of its own.
  const brisk = { connectionTimeout: 5000, requestTimeout: 20_000, throwOnRequestTimeout: true };
  // A socket can go stale while a function is frozen, and a call to a job that fails on one cannot be repeated.
  const patient = { connectionTimeout: 5000, httpsAgent: { keepAlive: false } };
  const names = {
    table: env.STEPYARD_TABLE,
    bucket: env.STEPYARD_BUCKET,
    bus: env.STEPYARD_BUS,
    topic: env.STEPYARD_TOPIC,
  };
  return {
    site: env.STEPYARD_SITE,
    aws: new Aws((service) => ({ maxAttempts: 6, requestHandler: service === "lambda" ? patient : brisk }), names),
    clock: new SystemClock(),
    evaluator: new Evaluator(fileURLToPath(new URL("expression.mjs", import.meta.url))),
    islands: env.STEPYARD_ISLANDS,
    eventSources: env.STEPYARD_EVENT_SOURCES,
    folder,
    hasServiceMachines: true,
    dataMemoryMiB: env.STEPYARD_DATA_MEMORY,
    access: { grants: env.STEPYARD_ACCESS, groupsClaim: env.STEPYARD_GROUPS_CLAIM },
    retentionDays: env.STEPYARD_RETENTION_DAYS,
    grantsOf: (island) => ({
      functionFor(alias) {
        const arn = granted(env.STEPYARD_FUNCTIONS, alias);
        if (arn) return arn;
        throw new JobFailure("UnknownFunction", `This environment grants the island ${island} no function ${alias}.`);
      },
      secretId: (alias) => granted(env.STEPYARD_SECRETS, alias),
      poolSize: (pool) => granted(env.STEPYARD_POOLS, pool),
      hosts: env.STEPYARD_HOSTS,
      buckets: env.STEPYARD_BUCKETS,
      connection: (alias) => granted(env.STEPYARD_CONNECTIONS, alias),
      serviceJobs: env.STEPYARD_SERVICES,
      jobRole: env.STEPYARD_JOB_ROLE,
    }),
  };
}

/** The entry point on Lambda. The embedded runtime calls `create` with its own services instead. */
export function onAws(create: (services: Services) => Handler): LambdaHandler {
  const start = async (): Promise<LambdaHandler> => {
    // Loaded here, so that a laptop never loads Powertools.
    const { observed } = await import("./telemetry.ts");
    const services = awsServices();
    return observed(services, create(services));
  };
  let handler: LambdaHandler | undefined;
  return async (event, context) => (handler ??= await start())(event, context);
}
