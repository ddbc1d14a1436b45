import * as z from "zod";
import type { JobTools } from "../job-kit/job-type.ts";
import type { JobRequest } from "../job-kit/request.ts";

const checkpointSchema = z.object({
  /** The names of the files and transactions that must not be committed twice, in the order of their commits. */
  parts: z.array(z.string()),
  done: z.array(z.string()),
  /** A commit that was sent, and not answered with success. */
  pending: z
    .object({
      name: z.string(),
      /** Of a file. */
      url: z.string().optional(),
      /** A file's digest after the commit, or a transaction's id. */
      receipt: z.string().optional(),
      /** A file's digest before the commit. */
      before: z.string().optional(),
      isRefused: z.boolean().optional(),
    })
    .optional(),
  /** A digest of what the job read and where it wrote, if there are several parts. */
  work: z.string().optional(),
  /** What the job's work gave, as JSON. Absent if that holds a secret. */
  result: z.string().optional(),
});
export type Checkpoint = z.output<typeof checkpointSchema>;
export type Pending = NonNullable<Checkpoint["pending"]>;

/** To a role that may not list the bucket, S3 calls a missing object AccessDenied. */
const MISSING = ["NoSuchKey", "AccessDenied"];

/** What an earlier attempt at this work has committed. */
export async function readCheckpoint(
  { journal: checkpoint }: JobRequest,
  { services }: JobTools,
): Promise<Checkpoint | undefined> {
  if (!checkpoint?.isRetry) return undefined;
  try {
    return checkpointSchema.parse(JSON.parse(await services.aws.objects.get(checkpoint.key)));
  } catch (error) {
    if (MISSING.includes((error as Error).name)) return undefined;
    throw error;
  }
}

export async function writeCheckpoint(
  { journal: checkpoint }: JobRequest,
  { services }: JobTools,
  entry: Checkpoint,
): Promise<void> {
  if (checkpoint) await services.aws.objects.put(checkpoint.key, JSON.stringify(entry));
}
