import { delimiter } from "node:path";
import * as z from "zod";
import { JobFailure } from "../../job-kit/failure.ts";
import { defineJob } from "../../job-kit/job-type.ts";
import { isOnPath } from "../../job-kit/process.ts";
import { runScript, scriptsFolderOf } from "../../job-kit/script.ts";

export const python = defineJob({
  type: "python",
  summary: "Runs a Python script",
  schema: z.strictObject({ script: z.string().min(1).describe("Run by python3") }),
  takesSecrets: true,
  runsIn: "container",
  reads: { anything: true },
  async run(request, tools) {
    if (!(await isOnPath("python3")))
      throw new JobFailure("ProgramNotFound", "There is no python3 on PATH. Install Python 3, or mock this step.");
    // The script's own file is elsewhere, so Python would not look for modules in the folder where it runs.
    const folder = await scriptsFolderOf(tools.services, request.island);
    const env = { PYTHONPATH: [folder, process.env.PYTHONPATH].filter(Boolean).join(delimiter) };
    // Unbuffered, so that the log is in order, and whole if the script is stopped.
    const command = (file: string): string[] => ["python3", "-u", "-B", "-X", "utf8", file];
    return runScript({ name: "stepyard-script.py", text: request.with.script, command, lines: 6, env }, request, tools);
  },
});
