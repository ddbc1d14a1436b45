import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { digest, EXCHANGE } from "../aws/names.ts";
import type { Responder } from "./transport.ts";

interface Store {
  get(key: string): Promise<Buffer | undefined>;
  put(key: string, content: Buffer): Promise<void>;
  delete(key: string): Promise<void>;
}

const MOST_KEY_BYTES = 1024;

function inMemory(): Store {
  const objects = new Map<string, Buffer>();
  return {
    get: (key) => Promise.resolve(objects.get(key)),
    put: (key, content) => Promise.resolve(void objects.set(key, content)),
    delete: (key) => Promise.resolve(void objects.delete(key)),
  };
}

/** Files are named by a hash, since keys differ by case and file names may not. A write is whole or not there. */
async function inFolder(folder: string): Promise<Store> {
  const [kept, expiring] = [join(folder, "kept"), join(folder, "expiring")];
  await rm(expiring, { recursive: true, force: true });
  await Promise.all([kept, expiring].map((each) => mkdir(each, { recursive: true })));
  const fileOf = (key: string): string => join(key.startsWith(EXCHANGE) ? expiring : kept, digest(key, 40));
  return {
    get: (key) =>
      readFile(fileOf(key)).catch((error: NodeJS.ErrnoException) => {
        if (error.code === "ENOENT") return undefined;
        throw error;
      }),
    delete: (key) => rm(fileOf(key), { force: true }),
    async put(key, content) {
      const partial = join(expiring, randomUUID());
      await writeFile(partial, content);
      await rename(partial, fileOf(key));
    },
  };
}

/** GetObject, PutObject and DeleteObject on one bucket, kept in the folder or else in memory. */
export async function localS3(folder?: string): Promise<Responder> {
  const store = folder ? await inFolder(folder) : inMemory();
  const error = (status: number, code: string): { status: number; body: string } => ({
    status,
    body: `<Error><Code>${code}</Code></Error>`,
  });
  return async ({ method, path, body }) => {
    const key = decodeURIComponent(path.split("/").slice(2).join("/"));
    if (Buffer.byteLength(key) > MOST_KEY_BYTES) return error(400, "KeyTooLongError");
    if (method === "PUT") return store.put(key, body).then(() => ({ status: 200, body: "" }));
    if (method === "DELETE") return store.delete(key).then(() => ({ status: 204, body: "" }));
    const content = await store.get(key);
    return content ? { status: 200, body: content } : error(404, "NoSuchKey");
  };
}
