import { once } from "node:events";
import { onTestFinished } from "vitest";
import { storeArchive } from "../../lib/catalog/code.ts";
import { RealClock } from "../../lib/local/clock.ts";
import { packCode } from "../../lib/local/code/pack.ts";
import { startRuntime } from "../../lib/local/runtime.ts";
import { startServer } from "../../lib/local/server.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { clientOf, stepyard } from "./command.ts";
import { folderWith } from "./pipelines.ts";

/** The pin that the command line would make for this definition in this folder. */
export async function packedIn(folder, value) {
  return packCode({ file: `${folder}/case.yaml`, isWholeFile: true, value }, JOB_TYPES.specs);
}

/** Uploads the files, or those of a folder, as `push` does, and gives the definition with its pin. */
export async function pushed({ runtime }, files, definition) {
  const { pinned, content } = await packedIn(typeof files === "string" ? files : folderWith(files), definition);
  await storeArchive(runtime.services, { island: definition.island, archive: pinned.archive }, content);
  return { ...definition, pinned };
}

/** A real server in this process, and the command line pointed at it. */
export async function servedProject(cwd) {
  const runtime = await startRuntime({ clock: new RealClock(), folder: cwd });
  const server = await startServer(runtime, 0, "token");
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await Promise.all([once(server, "close"), runtime.halt()]);
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { ...process.env, STEPYARD_URL: url, STEPYARD_TOKEN: "token" };
  return { ...clientOf(url, "token"), runtime, env, command: (...args) => stepyard(args, { cwd, env }) };
}
