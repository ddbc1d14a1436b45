import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { refuse } from "../base/problems.ts";
import { HOST } from "../local/loopback.ts";

// What the commands that listen on loopback share.

export function freshToken(): string {
  return randomBytes(24).toString("base64url");
}

export function refusePort(port: number, { code, message }: NodeJS.ErrnoException): never {
  const cause = code === "EADDRINUSE" ? "it is in use" : message;
  return refuse([
    {
      code: "port",
      path: [],
      message: `Stepyard cannot listen on port ${port}: ${cause}.`,
      remedy: "Give another with --port.",
    },
  ]);
}

export function urlOf(server: Server): string {
  return `http://${HOST}:${(server.address() as AddressInfo).port}`;
}

/** A browser sends no fragment, so the token reaches only the page. */
export function signInLink(server: Server, token: string): string {
  return `${urlOf(server)}/#token=${encodeURIComponent(token)}`;
}

export async function untilStopped(): Promise<void> {
  await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
}
