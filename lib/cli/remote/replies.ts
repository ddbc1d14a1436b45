import * as z from "zod";
import type { CatalogJob } from "../../definition/catalog-job.ts";
import type { Explanation } from "../../runs/explain.ts";
import type { Replays } from "../../runs/replay.ts";
import type { Report, RunSummary } from "../../runs/report-schema.ts";
import type { RerunPreview } from "../../runs/rerun.ts";
import type { logEntry } from "../../runs/run-log.ts";

// What the commands read of the API's replies. These tell Stepyard from some other server, and let a newer one add fields.

function holding<T>(shape: Partial<Record<keyof T, z.ZodType>>): z.ZodType<T> {
  const known = z.object(shape as z.ZodRawShape);
  return z.custom<T>((value) => known.safeParse(value).success);
}

const run = { id: z.string(), pipeline: z.string(), status: z.string(), startedAt: z.string() };

export const summaryReply = holding<RunSummary>(run);
export const reportReply = holding<Report>({ ...run, steps: z.object({}), warnings: z.array(z.unknown()) });
export const rerunPreviewReply = holding<RerunPreview>({ repeat: z.array(z.object({})), keep: z.array(z.object({})) });

export type LogEntry = z.output<typeof logEntry>;
export const logReply = holding<LogEntry>({ time: z.string(), text: z.string() });

export const replaysReply = holding<Replays>({ pipeline: z.string(), runs: z.array(z.object({})) });
export const explanationReply = holding<Explanation>({ chain: z.array(z.object({ reason: z.string() })) });

export const namedReply = z.object({ name: z.string() });
export const draftReply = namedReply.extend({
  island: z.string(),
  description: z.string().optional(),
  schedule: z.string().optional(),
  latestVersion: z.int().optional(),
  definition: z.object({}),
});
export const versionReply = z.object({
  version: z.int(),
  publishedAt: z.string(),
  definition: z.object({}),
  jobs: z.record(z.string(), z.int()),
});
export const jobReply = holding<CatalogJob>({ version: z.int(), definition: z.object({}) });
export const ticksReply = z.object({ ticks: z.array(z.string()) });
export const backfillReply = z.object({
  id: z.string(),
  pipeline: z.string(),
  status: z.string(),
  total: z.int(),
  ended: z.record(z.string(), z.int()),
});

export type Draft = z.output<typeof draftReply>;
export type Version = z.output<typeof versionReply>;
export type Backfill = z.output<typeof backfillReply>;
