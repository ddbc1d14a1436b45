import * as z from "zod";
import { replaySchema } from "../flow/replay.ts";

export const replaysSchema = z.object({
  pipeline: z.string(),
  runs: z.array(
    replaySchema.extend({
      run: z.string(),
      version: z.int(),
      startedAt: z.iso.datetime(),
      refused: z
        .string()
        .optional()
        .describe("Why the draft would refuse the run's start. The rest is as if it did not."),
    }),
  ),
  truncated: z.boolean().describe("Older runs were left out, being too much for one request"),
});

export type Replays = z.output<typeof replaysSchema>;
