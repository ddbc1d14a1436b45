import * as z from "zod";

const aliases = z.array(z.string());

/** By island, the aliases that a definition may name. They say nothing of what is behind them. */
export const holdingsSchema = z.object({
  environment: z.string(),
  islands: z.record(
    z.string(),
    z.object({
      database: aliases,
      server: aliases.describe("The connections to SFTP servers"),
      bucket: aliases,
      pool: aliases,
      function: aliases,
      secret: aliases.optional().describe("Absent: any"),
    }),
  ),
});

export type Holdings = z.output<typeof holdingsSchema>;
export type HeldKind = keyof Holdings["islands"][string];
