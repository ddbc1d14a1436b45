import * as z from "zod";
import { oneOrMany } from "../definition/name-schema.ts";
import { startRequest } from "./start.ts";

const steps = oneOrMany(z.string()).optional();

export const rerunRequest = z.strictObject({
  version: z
    .union([startRequest.shape.version.unwrap(), z.literal("latest")])
    .optional()
    .describe("By default the run's own"),
  params: startRequest.shape.params.describe("Values to change; the others stay as they were given"),
  logicalTime: startRequest.shape.logicalTime.describe("By default the run's own"),
  from: steps.describe("Steps to repeat though they succeeded"),
  keep: steps.describe("Steps whose results stand though they would be repeated"),
  markOk: steps.describe("Failed jobs that end OK without running, and pass their input on"),
  dryRun: z.boolean().optional().describe("Only list the steps that would be repeated, and why"),
});

export type RerunRequest = z.output<typeof rerunRequest>;

export const rerunPreviewSchema = z.object({
  pipeline: z.string(),
  version: z.int(),
  logicalTime: z.iso.datetime(),
  params: z.record(z.string(), z.string()),
  repeat: z.array(z.object({ step: z.string(), reason: z.string() })).describe("Each runs if its `when` then holds"),
  keep: z.array(
    z.object({
      step: z.string(),
      despite: z.string().optional().describe("Why it would be repeated, but for the request's `keep`"),
    }),
  ),
  markOk: z.array(z.string()),
  changedFiles: z
    .array(z.string())
    .optional()
    .describe("The files of the code that differ. A step that is kept may have used them"),
});

export type RerunPreview = z.output<typeof rerunPreviewSchema>;
