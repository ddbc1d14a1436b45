import { readdir, rename } from "node:fs/promises";
import { machine } from "node:os";
import { delimiter, join } from "node:path";
import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import { isOnPath } from "../../job-kit/process.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { cachedFolder } from "./cache.ts";
import { findUv, runUv, UV_VERSION } from "./uv.ts";

/** What the script function gets, since Lambda's Node.js runtime has no Python. */
export const PYTHON_VERSION = "3.13";

async function installPython(target: string, folder: string, request: JobRequest, tools: JobTools): Promise<void> {
  const options = ["--no-bin", "--compile-bytecode", "--install-dir", join(folder, "all")];
  await runUv([await findUv(request, tools), "python", "install", ...options, PYTHON_VERSION], folder, tools);
  // Beside it are uv's own files, and a link that is named after the minor version.
  const entries = await readdir(join(folder, "all"), { withFileTypes: true });
  const installed = entries.find((each) => each.isDirectory() && each.name.startsWith("cpython-"));
  if (!installed) throw new JobFailure("ProgramNotFound", `uv has installed no Python ${PYTHON_VERSION}.`);
  await rename(join(folder, "all", installed.name), target);
}

/** Gives a PATH that has python3. */
export async function pathWithPython(request: JobRequest, tools: JobTools): Promise<string> {
  const { PATH = "" } = process.env;
  if (await isOnPath("python3")) return PATH;
  if (!tools.services.sandbox)
    throw new JobFailure("ProgramNotFound", "There is no python3 on PATH. Install Python 3, or mock this step.");
  // Each release of uv installs one fixed build of a minor version.
  const name = `python ${PYTHON_VERSION} ${UV_VERSION} ${machine()}`;
  const home = await cachedFolder(
    name,
    (target, folder) => installPython(target, folder, request, tools),
    request,
    tools,
  );
  return join(home, "bin") + delimiter + PATH;
}
