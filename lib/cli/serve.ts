import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { refuse } from "../definition/problems.ts";
import { RealClock } from "../local/clock.ts";
import { ALERTS } from "../local/outside.ts";
import { startRuntime } from "../local/runtime.ts";
import { startServer } from "../local/server.ts";
import { sweep } from "../triggers/sweep.ts";
import { complain, EXIT, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

export interface ServeOptions {
  port: number;
  data: string;
  json?: boolean;
}

const SWEEP_EVERY_MS = 60_000;

export async function serve({ port, data, json }: ServeOptions): Promise<ExitStatus> {
  const given = process.env.STEPYARD_TOKEN?.trim();
  const token = given || randomBytes(24).toString("base64url");
  const runtime = await startRuntime({ clock: new RealClock(), folder: process.cwd(), data: resolve(data) });
  const server = await startServer(runtime, port, token).catch(({ code, message }: NodeJS.ErrnoException) => {
    const cause = code === "EADDRINUSE" ? "it is in use" : message;
    return refuse([
      {
        code: "port",
        path: [],
        message: `Stepyard cannot listen on port ${port}: ${cause}.`,
        remedy: "Give another with --port.",
      },
    ]);
  });
  runtime.bus.listen(({ source, "detail-type": subject, detail }) => {
    if (source === ALERTS) complain(`${subject}. ${String(detail.message)}`);
  });
  await sweep(runtime.services, { afterRestart: true }).catch(console.error);
  const sweeper = setInterval(() => void sweep(runtime.services).catch(console.error), SWEEP_EVERY_MS);

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  if (json) printJson({ url, token: given ? undefined : token, data: resolve(data) });
  else say(`Stepyard is listening on ${url}\nData:  ${resolve(data)}\nToken: ${given ? "from STEPYARD_TOKEN" : token}`);

  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  clearInterval(sweeper);
  server.close();
  await runtime.halt();
  return EXIT.ok;
}
