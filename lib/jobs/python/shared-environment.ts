import { createReadStream, createWriteStream } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as pause } from "node:timers/promises";
import { createGunzip, createGzip } from "node:zlib";
import { extract, pack } from "tar-fs";
import { environmentPrefix, exchangePrefix } from "../../environment/names.ts";
import type { JobTools } from "../../job-kit/job-type.ts";

// On AWS each attempt has a machine of its own, so environments are shared through the bucket. Whoever creates the next
// lease builds, and renews it meanwhile. The others wait for the archive, or for the lease to lapse. Leases only save
// work: if two do build, each uploads a whole environment.

const POLL_MS = 1000;
const RENEWAL_MS = 5000;
export const LEASE_MS = 30_000;

/** A lease holds the time until which it lasts, or this. */
const FAILED = "failed";

export interface SharedBuild {
  island: string;
  key: string;
  /** Where the environment goes, and a folder for its archive. */
  target: string;
  folder: string;
  build: () => Promise<void>;
}

/** Gives the lease if this attempt is to build for all, and `alone` if the build that it waited for has failed. */
async function awaitTurn(
  archive: string,
  leases: string,
  { services, signal }: JobTools,
): Promise<"built" | "alone" | { lease: string }> {
  const { objects } = services.aws;
  for (let turn = 0, hasWaited = false; ;) {
    if (await objects.has(archive)) return "built";
    const lease = `${leases}/${turn}`;
    if (!hasWaited && (await objects.putIfAbsent(lease, String(Date.now() + LEASE_MS)))) return { lease };
    const until = await objects.findUnlisted(lease);
    if (until === FAILED && hasWaited) return "alone";
    hasWaited = Number(until) > Date.now();
    if (hasWaited) await pause(POLL_MS, undefined, { signal });
    else if (until !== undefined) turn++;
    else await pause(POLL_MS, undefined, { signal });
  }
}

export async function fetchOrBuild(
  { island, key, target, folder, build }: SharedBuild,
  tools: JobTools,
): Promise<void> {
  const { objects, files } = tools.services.aws;
  const [archive, file] = [`${environmentPrefix(island)}${key}.tar.gz`, join(folder, "environment.tar.gz")];
  const turn = await awaitTurn(archive, `${exchangePrefix(island)}environments/${key}`, tools);
  if (turn === "built" && (await files.download(objects.nameOf(archive), file, tools.signal)) !== null) {
    await mkdir(target);
    // Lambda has no tar. An environment links to its interpreter, which is outside it.
    const options = { validateSymlinks: false, strict: true };
    return pipeline(createReadStream(file), createGunzip(), extract(target, options), { signal: tools.signal });
  }

  const renew = async (text: string): Promise<void> => {
    if (typeof turn === "object") await objects.put(turn.lease, text).catch(() => undefined);
  };
  const renewal = setInterval(() => void renew(String(Date.now() + LEASE_MS)), RENEWAL_MS);
  try {
    await build();
    await pipeline(pack(target), createGzip({ level: 1 }), createWriteStream(file), { signal: tools.signal });
    await (await files.stage(objects.nameOf(archive), file, tools.signal)).commit();
  } catch (error) {
    clearInterval(renewal);
    await renew(tools.signal.aborted ? "0" : FAILED);
    throw error;
  } finally {
    clearInterval(renewal);
  }
}
