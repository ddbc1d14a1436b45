import { delimiter } from "node:path";
import * as z from "zod";
import { inlineOrFile } from "../../core/definition/code-schema.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { defineJob } from "../../job-kit/job-type.ts";
import { isOnPath } from "../../job-kit/process.ts";
import { scriptFields } from "../../job-kit/scripts/schema.ts";
import { runScript } from "../../job-kit/scripts/script.ts";
import { withWorkspace } from "../../job-kit/scripts/workspace.ts";

export const python = defineJob({
  type: "python",
  summary: "Runs a Python script",
  schema: z.strictObject(scriptFields("python3")).superRefine(inlineOrFile("script")),
  fileKeys: ["file"],
  templates: ["inputs", "outputs"],
  takesSecrets: true,
  runsIn: "container",
  reads: { anything: true },
  async run(request, tools) {
    if (!(await isOnPath("python3")))
      throw new JobFailure("ProgramNotFound", "There is no python3 on PATH. Install Python 3, or mock this step.");
    const { script: text, file } = request.with;
    return withWorkspace(request, tools, (workspace) => {
      // Python looks for modules beside the script's own file, and not in the folder where it runs.
      const env = { PYTHONPATH: [workspace.cwd, process.env.PYTHONPATH].filter(Boolean).join(delimiter) };
      // Unbuffered, so that the log is in order, and whole if the script is stopped.
      const command = (path: string): string[] => ["python3", "-u", "-B", "-X", "utf8", path];
      return runScript({ name: "stepyard-script.py", text, file, command, lines: 6, env }, workspace, request, tools);
    });
  },
});
