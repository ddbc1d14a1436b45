import { join } from "node:path";
import { writeFiles } from "../../job-kit/code/archive.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import type { Recipe } from "./recipe.ts";
import { findUv, runUv } from "./uv.ts";

/** Makes a virtual environment at `target` that can be moved. `folder` is for what the build needs meanwhile. */
export async function buildEnvironment(
  { entry, files }: Recipe,
  { interpreter, target, folder }: { interpreter: string; target: string; folder: string },
  request: JobRequest,
  tools: JobTools,
): Promise<void> {
  const [uv, source] = [await findUv(request, tools), join(folder, "source")];
  const { params, secrets = {} } = request;
  writeFiles(source, files);
  // A private index needs its password. A parameter could change what is built, and not the environment's name.
  const credentials = Object.fromEntries(Object.keys(secrets).map((name) => [name, params[name]]));
  await runUv([uv, "venv", "--quiet", "--no-project", "--relocatable", "--python", interpreter, target], folder, tools);
  // Scripts write no bytecode. A link into uv's cache would let a script change that too.
  const options = ["--python", join(target, "bin/python"), "--compile-bytecode", "--link-mode", "copy"];
  await runUv([uv, "pip", "install", ...options, "--requirements", `./${entry}`], source, tools, credentials);
}
