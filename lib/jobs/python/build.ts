import { join } from "node:path";
import { writeFiles } from "../../job-kit/code/archive.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import { isOnPath, jobEnvironment, runProcess } from "../../job-kit/process.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import type { Recipe } from "./recipe.ts";

/** What the runner on AWS installs, since CodeBuild's image has none. */
export const UV_VERSION = "0.11.7";

/** Fails with the program's own last words. */
export async function runTool(
  command: string[],
  cwd: string,
  { signal, log, redact }: JobTools,
  more = {},
): Promise<void> {
  const env = { ...jobEnvironment(), ...more, NO_COLOR: "1", UV_PYTHON_DOWNLOADS: "never" };
  const { failure, stderr } = await runProcess(command, { cwd, env, signal, log });
  if (!failure) return;
  const words = redact(stderr).trim().slice(-2000) || `${command[0]} ended with ${failure}.`;
  throw new JobFailure("RequirementsError", `The requirements cannot be installed. ${words}`);
}

async function findUv(folder: string, tools: JobTools): Promise<string> {
  if (await isOnPath("uv")) return "uv";
  if (tools.services.hasLocalFiles)
    throw new JobFailure(
      "ProgramNotFound",
      "There is no uv on PATH, and `requirements` needs it. Install uv, or mock this step.",
    );
  await runTool(["python3", "-m", "pip", "install", "--quiet", "--target", "uv", `uv==${UV_VERSION}`], folder, tools);
  return join(folder, "uv/bin/uv");
}

/** Makes a virtual environment at `target` that can be moved. `folder` is for what the build needs meanwhile. */
export async function buildEnvironment(
  { entry, files }: Recipe,
  { interpreter, target, folder }: { interpreter: string; target: string; folder: string },
  { params, secrets = {} }: JobRequest,
  tools: JobTools,
): Promise<void> {
  const [uv, source] = [await findUv(folder, tools), join(folder, "source")];
  writeFiles(source, files);
  // A private index needs its password. A parameter could change what is built, and not the environment's name.
  const credentials = Object.fromEntries(Object.keys(secrets).map((name) => [name, params[name]]));
  await runTool(
    [uv, "venv", "--quiet", "--no-project", "--relocatable", "--python", interpreter, target],
    folder,
    tools,
  );
  // Scripts write no bytecode. A link into uv's cache would let a script change that too.
  const options = ["--python", join(target, "bin/python"), "--compile-bytecode", "--link-mode", "copy"];
  await runTool([uv, "pip", "install", ...options, "--requirements", `./${entry}`], source, tools, credentials);
}
