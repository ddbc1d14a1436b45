import { EventEmitter } from "node:events";
import dynalite from "dynalite";
import { Level } from "level";
import { refuse } from "../../base/problems.ts";
import type { Responder } from "./transport.ts";

/** dynalite, on LevelDB in the folder or else in memory. Its server is handed requests, and never listens. */
export async function localDynamoDb(folder?: string): Promise<Responder> {
  if (folder) await refuseIfInUse(folder);
  const server = dynalite({ path: folder, createTableMs: 0 });
  return ({ method, headers, body }) =>
    new Promise((resolve) => {
      const request = Object.assign(new EventEmitter(), { method, url: "/", headers });
      const response = {
        statusCode: 200,
        setHeader: (): void => undefined,
        end: (text = ""): void => resolve({ status: response.statusCode, body: text }),
      };
      server.emit("request", request, response);
      request.emit("data", body);
      request.emit("end");
    });
}

/** dynalite would crash the process on finding the lock. */
async function refuseIfInUse(folder: string): Promise<void> {
  const store = new Level(folder);
  try {
    await store.open();
    await store.close();
  } catch (error) {
    if (((error as Error).cause as NodeJS.ErrnoException | undefined)?.code !== "LEVEL_LOCKED") throw error;
    refuse([
      {
        code: "data-in-use",
        path: [],
        message: `Another Stepyard is using ${folder}.`,
        remedy: "Stop it, or give another --data folder.",
      },
    ]);
  }
}
