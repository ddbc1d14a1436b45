import { listenOnLoopback } from "../../local/loopback.ts";
import { freshToken, refusePort, signInLink, untilStopped, urlOf } from "../listening.ts";
import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { wireTo } from "./api/connect.ts";
import type { RemoteOptions } from "./api/connect.ts";
import { relay } from "./api/relay.ts";

export interface ConsoleOptions extends RemoteOptions {
  port: number;
}

export async function serveConsole({ port, ...options }: ConsoleOptions): Promise<ExitStatus> {
  const wire = await wireTo(options);
  const api = wire.base;
  // Missing credentials are better told here than on the page. This sends nothing to the API.
  await wire.headersFor({ method: "GET", url: api, headers: {} });

  const token = freshToken();
  const server = await listenOnLoopback({
    port,
    tokens: [token],
    tokenRemedy: "Open the link that `stepyard console` printed.",
    api: (call) => relay(wire, call),
  }).catch((error: Error) => refusePort(port, error));

  const link = signInLink(server, token);
  if (options.json) printJson({ url: urlOf(server), api: api.href, console: link });
  else say(`The console for ${api.href} acts with your rights.\nConsole: ${link}`);

  await untilStopped();
  server.close();
  return EXIT.ok;
}
