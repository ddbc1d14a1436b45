import { resolve } from "node:path";
import { ALERTS } from "../local/aws/outside.ts";
import { RealClock } from "../local/clock.ts";
import { startRuntime } from "../local/runtime.ts";
import { startServer } from "../local/server.ts";
import { sweep } from "../operations/sweep.ts";
import { freshToken, refusePort, signInLink, untilStopped, urlOf } from "./listening.ts";
import type { LocalOptions } from "./program.ts";
import { complain, EXIT, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

export interface ServeOptions extends LocalOptions {
  port: number;
  data: string;
}

const SWEEP_EVERY_MS = 60_000;

export async function serve({ port, data, config, json }: ServeOptions): Promise<ExitStatus> {
  const given = process.env.STEPYARD_TOKEN?.trim();
  // A given token is never printed, so the link has its own, which ends with this process.
  const fresh = freshToken();
  const tokens = given ? [given, fresh] : [fresh];
  const notifies = { consoleUrl: (): string | undefined => undefined };
  const runtime = await startRuntime({
    clock: new RealClock(),
    folder: process.cwd(),
    config,
    data: resolve(data),
    notifies,
  });
  const server = await startServer(runtime, port, ...tokens).catch((error: Error) => refusePort(port, error));
  notifies.consoleUrl = () => `${urlOf(server)}/`;
  runtime.bus.listen(({ source, "detail-type": subject, detail }) => {
    if (source === ALERTS) complain(`${subject}. ${String(detail.message)}`);
  });
  await sweep(runtime.services, { afterRestart: true }).catch(console.error);
  const sweeper = setInterval(() => void sweep(runtime.services).catch(console.error), SWEEP_EVERY_MS);

  const [url, link] = [urlOf(server), signInLink(server, fresh)];
  if (json) printJson({ url, token: given ? undefined : fresh, data: resolve(data), console: link });
  else {
    const token = given ? "from STEPYARD_TOKEN" : fresh;
    say(`Stepyard is listening on ${url}\nData:    ${resolve(data)}\nToken:   ${token}\nConsole: ${link}`);
  }

  await untilStopped();
  clearInterval(sweeper);
  server.close();
  await runtime.halt();
  return EXIT.ok;
}
