import * as z from "zod";
import { defineJob } from "../../job-kit/job-type.ts";
import { runScript } from "../../job-kit/script.ts";

export const shell = defineJob({
  type: "shell",
  summary: "Runs a shell script",
  schema: z.strictObject({ script: z.string().min(1).describe("Run by bash -euo pipefail") }),
  takesSecrets: true,
  runsIn: "container",
  reads: { anything: true },
  run: (request, tools) =>
    runScript(
      { name: "script", text: request.with.script, command: (file) => ["bash", "-euo", "pipefail", file], lines: 3 },
      request,
      tools,
    ),
});
