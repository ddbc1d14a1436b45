import { createReadStream, createWriteStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import type { FileHandle } from "node:fs/promises";
import { Readable, Writable } from "node:stream";
import { Reader, ZipReader, ZipWriter } from "@zip.js/zip.js";
import type { FileEntry } from "@zip.js/zip.js";
import { LIMITS } from "../../base/limits.ts";
import { JobFailure } from "../failure.ts";
import { byName } from "./pattern.ts";

export interface Member {
  name: string;
  /** What the archive says that it unpacks to. */
  bytes: number;
  /** The packed size of this member and those before it. Members may overlap, so it stops at the archive's size. */
  packedSoFar: number;
  /** Fails if its content is not what the archive's checksum says. */
  read(take: (chunks: AsyncIterable<Uint8Array>) => Promise<void>): Promise<void>;
}

const IN_THIS_THREAD = { useWebWorkers: false };
/** So that the same content gives the same archive. */
const FIXED_DATE = new Date(1980, 0, 1);

class HandleReader extends Reader<FileHandle> {
  constructor(
    private readonly handle: FileHandle,
    size: number,
  ) {
    super(handle);
    this.size = size;
  }

  override async readUint8Array(index: number, length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(Math.max(Math.min(length, this.size - index), 0));
    await this.handle.read(bytes, 0, bytes.length, index);
    return bytes;
  }
}

/** The files of an archive in the order of their names. They can be read until the loop over them ends. */
export async function* membersOf(
  { name, path }: { name: string; path: string },
  signal: AbortSignal,
): AsyncGenerator<Member> {
  const handle = await open(path);
  try {
    const { size } = await handle.stat();
    const entries: FileEntry[] = [];
    let count = 0;
    for await (const entry of new ZipReader(new HandleReader(handle, size), IN_THIS_THREAD).getEntriesGenerator()) {
      if (++count > LIMITS.sourceFiles)
        throw new JobFailure("InvalidFile", `${name} holds more than the limit of ${LIMITS.sourceFiles} files.`);
      if (!entry.directory) entries.push(entry);
    }
    let packed = 0;
    for (const entry of entries.sort((a, b) => byName(a.filename, b.filename)))
      yield {
        name: entry.filename.replaceAll("\\", "/"),
        bytes: entry.uncompressedSize,
        packedSoFar: Math.min((packed += entry.compressedSize), size),
        async read(take) {
          if (entry.encrypted)
            throw new JobFailure(
              "InvalidFile",
              `${name} has a password, and so cannot be read. Ask for it without one.`,
            );
          const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
          const chunks = Readable.fromWeb(readable);
          const given = entry.getData(writable, { checkSignature: true, signal }).catch((error: Error) => {
            chunks.destroy(error);
            throw error;
          });
          for (const result of await Promise.allSettled([take(chunks), given]))
            if (result.status === "rejected") throw result.reason;
        },
      };
  } finally {
    await handle.close();
  }
}

export async function writeZip(path: string, copy: string, member: string, signal: AbortSignal): Promise<void> {
  const archive = new ZipWriter(Writable.toWeb(createWriteStream(copy)), {
    ...IN_THIS_THREAD,
    extendedTimestamp: false,
  });
  // Without the size it would take the form for large files, which some programs cannot open.
  const content = { readable: Readable.toWeb(createReadStream(path)), size: (await stat(path)).size };
  await archive.add(member, content, { lastModDate: FIXED_DATE, signal });
  await archive.close();
}
