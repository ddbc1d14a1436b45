import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { CodeFile } from "../../core/definition/code-schema.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import { jobEnvironment } from "../../job-kit/process.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { buildEnvironment } from "./build.ts";
import { cachedFolder } from "./cache.ts";
import { hashOfRecipe, recipeOf } from "./recipe.ts";

/** An environment links to its interpreter, and its wheels fit one processor and C library. The first line is the path. */
const PROBE =
  "import os, platform, sys, sysconfig; print(os.path.realpath(sys.executable)); " +
  "print(sys.version, sysconfig.get_platform(), platform.libc_ver())";

/** By the PATH that python3 was found on. */
const platforms = new Map<string, Promise<string>>();

function platformOfPython(PATH: string): Promise<string> {
  const platform =
    platforms.get(PATH) ??
    promisify(execFile)("python3", ["-I", "-c", PROBE], { env: { ...jobEnvironment(), PATH } }).then(
      ({ stdout }) => stdout,
      (cause: Error & { stderr?: string }) => {
        platforms.delete(PATH);
        throw new JobFailure("ProgramNotFound", `python3 does not start: ${cause.stderr || cause.message}`, { cause });
      },
    );
  platforms.set(PATH, platform);
  return platform;
}

/** Gives the folder of a virtual environment that has the requirements, for the python3 on `path`. */
export async function environmentFor(
  requirements: string | string[],
  code: readonly CodeFile[],
  path: string,
  request: JobRequest,
  tools: JobTools,
): Promise<string> {
  const [recipe, platform] = [recipeOf(requirements, code), await platformOfPython(path)];
  const [interpreter = ""] = platform.split("\n");
  const build = (target: string, folder: string): Promise<void> =>
    buildEnvironment(recipe, { interpreter, target, folder }, request, tools);
  return cachedFolder(platform + hashOfRecipe(recipe), build, request, tools);
}
