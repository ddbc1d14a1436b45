import { randomUUID } from "node:crypto";
import { readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { NotRun } from "../aws/functions.ts";
import { exchangePrefix, functionArn } from "../aws/names.ts";
import type { Services } from "../services.ts";
import { executeJob } from "./execute.ts";
import { JobFailure, jobRequest, jobResult, timeoutError } from "./job.ts";
import type { JobRequest, JobResult } from "./job.ts";
import { payloadOf } from "./lambda.ts";
import { jobTypeNamed } from "./registry.ts";
import { transform } from "./transform.ts";

// Both ends of a call to an island's worker or data function, which have its job role and cannot reach the table.

/** A request or a result. A large one travels through the bucket. */
export const parcel = z.union([z.object({ text: z.string() }), z.object({ name: z.uuid() })]);
type Parcel = z.output<typeof parcel>;

/** Parcels lie in the folder of their `run`, and are removed with it. */
export const workerCall = z.object({ island: z.string(), run: z.string().optional(), request: parcel });

function folderOf(island: string, run?: string): string {
  return exchangePrefix(island) + (run ? `${run}/` : "");
}

/** Even if every character is escaped or takes three bytes, this stays under Lambda's 6 MB. */
const MOST_INLINE_LENGTH = 1024 * 1024;
/** The worker stops its job itself, and then needs a moment to answer with the log. */
const ANSWER_SLACK_MS = 5000;

async function pack({ aws }: Services, folder: string, value: JobRequest | JobResult): Promise<Parcel> {
  const text = JSON.stringify(value);
  if (text.length <= MOST_INLINE_LENGTH) return { text };
  const name = randomUUID();
  await aws.objects.put(folder + name, text);
  return { name };
}

async function unpack({ aws }: Services, folder: string, packed: Parcel): Promise<unknown> {
  return JSON.parse("text" in packed ? packed.text : await aws.objects.get(folder + packed.name));
}

/** Once the worker has been called the job may have run, so any failure from there on is the attempt's result. */
export async function callWorker(services: Services, request: JobRequest, run?: string): Promise<JobResult> {
  const { island } = request;
  const folder = folderOf(island, run);
  const call = JSON.stringify({
    island,
    run,
    request: await pack(services, folder, request).catch((error: Error) => Promise.reject(new NotRun(error))),
  });
  const part = jobTypeNamed(request.type).runsIn === "data" ? "data" : "worker";
  const signal = AbortSignal.timeout(Math.max(request.deadline - services.clock.now(), 0) + ANSWER_SLACK_MS);
  try {
    const invocation = await services.aws.functions.invoke(functionArn(services.site, island, part), call, signal);
    return jobResult.parse(await unpack(services, folder, parcel.parse(JSON.parse(payloadOf(invocation)))));
  } catch (error) {
    if (error instanceof NotRun) throw error;
    // An expression has no effects, so after a fault of AWS's it is as good as not run.
    if (request.type === transform.type && !(error instanceof JobFailure) && !signal.aborted)
      throw new NotRun(error as Error);
    const { name, message } = error as Error;
    return { error: signal.aborted ? timeoutError(request.seconds) : { name, message } };
  }
}

/** Lambda keeps /tmp when it kills a call, and the next job would find the disk full. Its calls there never overlap. */
async function clearLeftovers({ hasLocalFiles }: Services): Promise<void> {
  if (hasLocalFiles || process.env.AWS_LAMBDA_INITIALIZATION_TYPE !== "on-demand") return;
  for (const name of await readdir(tmpdir()))
    if (name.startsWith("stepyard-")) await rm(join(tmpdir(), name), { recursive: true, force: true });
}

export async function work(services: Services, { island, run, request }: z.output<typeof workerCall>): Promise<Parcel> {
  await clearLeftovers(services);
  const folder = folderOf(island, run);
  return pack(services, folder, await executeJob(services, jobRequest.parse(await unpack(services, folder, request))));
}
