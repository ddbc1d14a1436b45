import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { defineJob, JobFailure } from "./job.ts";
import { jobEnvironment, runProcess } from "./process.ts";
import { withScratch } from "./scratch.ts";

export const shell = defineJob({
  type: "shell",
  schema: z.strictObject({ script: z.string().min(1).describe("Run by bash -euo pipefail") }),
  takesSecrets: true,
  runsIn: "container",
  run: ({ with: { script }, input, params }, { services, signal, log, redact }) =>
    withScratch(input, async (scratch) => {
      const file = join(scratch.folder, "script");
      await writeFile(file, script);
      const env = { ...jobEnvironment(), ...params, STEPYARD_INPUT: scratch.input, STEPYARD_OUTPUT: scratch.output };
      const { failure, stderr } = await runProcess(["bash", "-euo", "pipefail", file], {
        cwd: services.folder,
        env,
        signal,
        log,
      });
      if (failure) {
        const lastWords = redact(stderr)
          .replaceAll(`${file}: `, "")
          .trim()
          .split("\n")
          .slice(-3)
          .join("\n")
          .slice(-2000);
        throw new JobFailure("ScriptError", `The script ended with ${failure}${lastWords ? `: ${lastWords}` : "."}`);
      }
      return (await scratch.readOutput()) || "{}";
    }),
});
