import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { vi } from "vitest";
import { inKit } from "./kit.ts";

const PREFIX = resolve(".moto");

export async function listen(handler?) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

/** Installs moto if need be, and starts it on a loopback port. Its Lambda tasks go to `lambdaPort`, or else to itself. */
export async function startMoto(lambdaPort?) {
  if (!existsSync(`${PREFIX}/installed`)) {
    execFileSync("bash", [inKit("moto/install"), PREFIX], { stdio: "inherit" });
    writeFileSync(`${PREFIX}/installed`, "");
  }
  const spare = await listen();
  const { port } = spare.address();
  await once(spare.close(), "close");

  const args = [inKit("moto/serve.py"), "--port", port, "--lambda-port", lambdaPort ?? port];
  const moto = spawn(`${PREFIX}/bin/python`, args.map(String), {
    stdio: ["ignore", "ignore", process.env.MOTO_LOG ? "inherit" : "ignore"],
  });
  const endpoint = `http://127.0.0.1:${port}`;
  const stop = () => void moto.kill();
  await vi
    .waitFor(() => fetch(`${endpoint}/moto-api/data.json`), { timeout: 90_000, interval: 250 })
    .catch((error) => (stop(), Promise.reject(error)));
  return { endpoint, stop };
}
