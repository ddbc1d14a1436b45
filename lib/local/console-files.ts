import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { HttpError } from "../api/problem.ts";
import type { HttpResponse } from "../api/problem.ts";
import { contentPolicy, SETTINGS_FILE } from "../base/console-hosting.ts";
import { builtFile } from "./programs.ts";

/** All that the build writes. No name that fits can lead out of the folder, and nothing is decoded. */
const FILE = /^(assets\/)?[\w-]+(\.[\w-]+)+$/;

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".woff2": "font/woff2",
};

export const PAGE_HEADERS = {
  "content-security-policy": contentPolicy(),
  "x-frame-options": "DENY",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};

async function contentOf(name: string): Promise<Buffer | undefined> {
  if (name === SETTINGS_FILE) return Buffer.from("{}");
  if (!FILE.test(name)) return undefined;
  return readFile(builtFile(`console/${name}`)).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT" || error.code === "ENAMETOOLONG") return undefined;
    throw error;
  });
}

/** A file of the built console. These hold no secret, and so need no token. */
export async function consoleFile(method: string, path: string): Promise<HttpResponse> {
  const name = path.slice(1) || "index.html";
  const content = await contentOf(name);
  if (!content) throw new HttpError(404, "There is no such page. The console is at /, and the API under /v1/.");
  if (method !== "GET" && method !== "HEAD")
    throw new HttpError(405, "A page can only be read.", { Allow: "GET, HEAD" });
  return {
    statusCode: 200,
    headers: {
      ...PAGE_HEADERS,
      "content-type": TYPES[extname(name)] ?? "application/octet-stream",
      // An asset's name holds a hash of its content.
      "cache-control": name.startsWith("assets/") ? "max-age=31536000, immutable" : "no-cache",
    },
    body: content.toString("base64"),
    isBase64Encoded: true,
  };
}
