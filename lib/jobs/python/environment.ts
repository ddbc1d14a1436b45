import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { digest } from "../../base/digest.ts";
import type { ArchivedFile } from "../../job-kit/code/archive.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import { jobEnvironment } from "../../job-kit/process.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { buildEnvironment } from "./build.ts";
import { hashOfRecipe, recipeOf } from "./recipe.ts";
import { fetchOrBuild } from "./shared-environment.ts";

/** An environment links to its interpreter, and its wheels fit one processor and C library. The first line is the path. */
const PROBE =
  "import os, platform, sys, sysconfig; print(os.path.realpath(sys.executable)); " +
  "print(sys.version, sysconfig.get_platform(), platform.libc_ver())";

/** By the PATH that python3 was found on. */
const platforms = new Map<string | undefined, Promise<string>>();

/** By folder. */
const underWay = new Map<string, Promise<void>>();

function platformOfPython(): Promise<string> {
  const { PATH } = process.env;
  const platform =
    platforms.get(PATH) ??
    promisify(execFile)("python3", ["-I", "-c", PROBE], { env: jobEnvironment() }).then(
      ({ stdout }) => stdout,
      (cause: Error & { stderr?: string }) => {
        platforms.delete(PATH);
        throw new JobFailure("ProgramNotFound", `python3 does not start: ${cause.stderr || cause.message}`, { cause });
      },
    );
  platforms.set(PATH, platform);
  return platform;
}

/** It is made beside its folder and then renamed, so one that is there is whole, whichever process made it. */
async function install(home: string, make: (target: string, folder: string) => Promise<void>): Promise<void> {
  await mkdir(join(home, ".."), { recursive: true });
  const folder = await mkdtemp(`${home}-partial-`);
  try {
    await make(join(folder, "environment"), folder);
    await rename(join(folder, "environment"), home).catch((error) => {
      if (!existsSync(home)) throw error;
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function unlessStopped<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  signal.throwIfAborted();
  const done = new AbortController();
  try {
    return await Promise.race([work, once(signal, "abort", done).then(() => undefined)]);
  } finally {
    done.abort();
  }
}

/** Gives the folder of a virtual environment that has the requirements. Attempts that ask at once share one build. */
export async function environmentFor(
  requirements: string | string[],
  code: readonly ArchivedFile[],
  request: JobRequest,
  tools: JobTools,
): Promise<string> {
  const [recipe, platform] = [recipeOf(requirements, code), await platformOfPython()];
  const [interpreter = ""] = platform.split("\n");
  const key = digest(platform + hashOfRecipe(recipe), 32);
  const home = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "stepyard/environments", key);
  const make = (target: string, folder: string): Promise<void> => {
    const build = (): Promise<void> => buildEnvironment(recipe, { interpreter, target, folder }, request, tools);
    return tools.services.hasLocalFiles
      ? build()
      : fetchOrBuild({ island: request.island, key, target, folder, build }, tools);
  };

  while (!existsSync(home)) {
    tools.signal.throwIfAborted();
    const other = underWay.get(home);
    if (other) await unlessStopped(other, tools.signal);
    else {
      const own = install(home, make)
        .catch((error) => {
          // The attempts that wait for it go on, and one of them builds.
          if (!tools.signal.aborted) throw error;
        })
        .finally(() => underWay.delete(home));
      underWay.set(home, own);
      await own;
    }
  }
  return home;
}
