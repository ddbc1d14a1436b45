import { mkdir } from "node:fs/promises";
import { machine } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-fs";
import { digest } from "../../base/digest.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import { isOnPath, jobEnvironment, runProcess } from "../../job-kit/process.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { cachedFolder } from "./cache.ts";

/** What is fetched on AWS, since neither CodeBuild's image nor Lambda's has uv. */
export const UV_VERSION = "0.11.7";

/** Fails with uv's own last words. */
export async function runUv(
  command: string[],
  cwd: string,
  { signal, log, redact }: JobTools,
  more = {},
): Promise<void> {
  const env = { ...jobEnvironment(), ...more, NO_COLOR: "1", UV_PYTHON_DOWNLOADS: "manual" };
  const { failure, stderr } = await runProcess(command, { cwd, env, signal, log });
  if (!failure) return;
  // Its first line names a folder that is about to be removed.
  const words = redact(stderr)
    .replace(/^Using Python .*\n/, "")
    .trim()
    .slice(-2000);
  throw new JobFailure("RequirementsError", `uv ended with ${failure}${words ? `: ${words}` : "."}`);
}

async function download(url: string, signal: AbortSignal): Promise<Buffer> {
  try {
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`The status is ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (cause) {
    const { message } = ((cause as Error).cause ?? cause) as Error;
    throw new JobFailure(
      "RequirementsError",
      `uv cannot be fetched from ${url}: ${message}. Can the island reach the internet?`,
      { cause },
    );
  }
}

/** From uv's own releases. The variable is the one with which its installer is pointed at a mirror. */
async function fetchUv(target: string, signal: AbortSignal): Promise<void> {
  const host = process.env.UV_INSTALLER_GITHUB_BASE_URL ?? "https://github.com";
  const url = `${host}/astral-sh/uv/releases/download/${UV_VERSION}/uv-${machine()}-unknown-linux-gnu.tar.gz`;
  const [archive, sum] = await Promise.all([download(url, signal), download(`${url}.sha256`, signal)]);
  if (!sum.toString().startsWith(digest(archive, 64)))
    throw new JobFailure("RequirementsError", `${url} does not match its checksum. Run the step again.`);
  await mkdir(target);
  await pipeline(Readable.from([archive]), createGunzip(), extract(target, { strip: 1 }));
}

export async function findUv(request: JobRequest, tools: JobTools): Promise<string> {
  if (await isOnPath("uv")) return "uv";
  if (tools.services.hasLocalFiles)
    throw new JobFailure(
      "ProgramNotFound",
      "There is no uv on PATH, and `requirements` needs it. Install uv, or mock this step.",
    );
  const name = `uv ${UV_VERSION} ${machine()}`;
  return join(await cachedFolder(name, (target) => fetchUv(target, tools.signal), request, tools), "uv");
}
