import * as z from "zod";
import { LIMITS } from "../base/limits.ts";
import { InvalidInput } from "../base/problems.ts";
import { timeSchema } from "../base/time.ts";
import { nextTicks } from "../core/definition/cron.ts";
import { timeIn } from "../core/definition/params/macro.ts";
import { parse } from "../core/definition/shape.ts";
import type { LocalOptions } from "./program.ts";
import { EXIT, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";
import { examineFile } from "./validate.ts";

export interface TicksOptions extends LocalOptions {
  from?: string;
  count: string;
}

const options = z.object({
  "--from": timeSchema.optional(),
  "--count": z.coerce.number().int().min(1).max(LIMITS.backfillTicks),
});

export async function ticks(file: string, { from, count, config, json }: TicksOptions): Promise<ExitStatus> {
  const given = parse(options, { value: { "--from": from, "--count": count } });
  const { schedule, timezone = "UTC" } = (await examineFile(file, config)).pipeline;
  if (!schedule) {
    throw new InvalidInput([
      {
        file,
        code: "no-schedule",
        path: "",
        message: "The pipeline has no schedule.",
        remedy: 'Add one, like schedule: "30 2 * * *".',
      },
    ]);
  }
  const found = nextTicks(schedule, timezone, given["--from"] ?? Date.now(), given["--count"]);
  if (json) printJson(found.map((tick) => new Date(tick).toISOString()));
  else
    for (const tick of found)
      say(`${new Date(tick).toISOString()}  ${timeIn(timezone, tick).toFormat("ccc yyyy-MM-dd HH:mm")} ${timezone}`);
  return EXIT.ok;
}
