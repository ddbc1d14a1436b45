import * as z from "zod";
import { LIMITS } from "../base/limits.ts";
import { InvalidInput } from "../base/problems.ts";
import { boundSchema, readTime, startOf } from "../base/time.ts";
import { timeIn } from "../core/definition/params/macro.ts";
import { parse } from "../core/definition/shape.ts";
import { cadenceOf, Timetable } from "../core/definition/timetable.ts";
import type { LocalOptions } from "./program.ts";
import { EXIT, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";
import { examineFile } from "./validate.ts";

export interface TicksOptions extends LocalOptions {
  from?: string;
  count: string;
}

const options = z.object({
  "--from": boundSchema.optional(),
  "--count": z.coerce.number().int().min(1).max(LIMITS.backfillTicks),
});

export async function ticks(file: string, { from, count, config, json }: TicksOptions): Promise<ExitStatus> {
  const given = parse(options, { value: { "--from": from, "--count": count } });
  const cadence = cadenceOf((await examineFile(file, config)).pipeline);
  if (!cadence) {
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
  const { timezone } = cadence;
  // A date includes its own midnight.
  const after = from === undefined ? Date.now() : (readTime(from) ?? startOf(from, timezone) - 1);
  const found = (await Timetable.of(cadence)).next(after, given["--count"]);
  if (json) printJson(found.map((tick) => new Date(tick).toISOString()));
  else if (found.length === 0) say("The schedule has no more ticks.");
  else
    for (const tick of found)
      say(`${new Date(tick).toISOString()}  ${timeIn(timezone, tick).toFormat("ccc yyyy-MM-dd HH:mm")} ${timezone}`);
  return EXIT.ok;
}
