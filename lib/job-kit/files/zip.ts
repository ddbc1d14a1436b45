import { createReadStream, createWriteStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import type { FileHandle } from "node:fs/promises";
import { posix } from "node:path";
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
  isEncrypted: boolean;
  content(): AsyncIterable<Uint8Array>;
}

export class FileReader extends Reader<FileHandle> {
  constructor(
    private readonly handle: FileHandle,
    size: number,
  ) {
    super(handle);
    this.size = size;
  }

  override async readUint8Array(position: number, length: number): Promise<Uint8Array<ArrayBuffer>> {
    const bytes = new Uint8Array(Math.max(Math.min(length, this.size - position), 0));
    return bytes.subarray(0, (await this.handle.read(bytes, 0, bytes.length, position)).bytesRead);
  }
}

export const ZIP_READING = { useWebWorkers: false, checkCrc32: true };
/** The time is 1980-01-01, in the form of MS-DOS. With no real time in it, the same content gives the same archive. */
export const ZIP_WRITING = { useWebWorkers: false, extendedTimestamp: false, rawLastModDate: 0x21 << 16 };

/** A wrong checksum shows only after the last bytes. */
export async function* bytesIn(entry: FileEntry, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  let fail: (reason: unknown) => void;
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start: (controller) => void (fail = (reason) => controller.error(reason)),
  });
  const unpacking = entry.getData(writable, { signal });
  unpacking.catch((error: unknown) => fail(error));
  yield* readable;
  await unpacking;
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
    for await (const entry of new ZipReader(new FileReader(handle, size), {
      ...ZIP_READING,
      filenameValidation: "tolerant",
    }).getEntriesGenerator()) {
      if (++count > LIMITS.sourceFiles)
        throw new JobFailure("InvalidFile", `${name} holds more than the limit of ${LIMITS.sourceFiles} files.`);
      if (!entry.directory) entries.push(entry);
    }
    let packed = 0;
    for (const entry of entries.sort((a, b) => byName(a.filename, b.filename)))
      yield {
        // It is never used as a path. A dot in it must not make the file a hidden one.
        name: posix.normalize(`/${entry.filename.replaceAll("\\", "/")}`).slice(1),
        bytes: entry.uncompressedSize,
        packedSoFar: Math.min((packed += entry.compressedSize), size),
        isEncrypted: entry.encrypted,
        content: () => bytesIn(entry, signal),
      };
  } finally {
    await handle.close();
  }
}

export async function writeZip(path: string, copy: string, member: string, signal: AbortSignal): Promise<void> {
  const archive = new ZipWriter(Writable.toWeb(createWriteStream(copy)), { ...ZIP_WRITING, signal });
  // Without the size it would take the form for large files, which some programs cannot open.
  const content = { readable: Readable.toWeb(createReadStream(path)), size: (await stat(path)).size };
  await archive.add(member, content);
  await archive.close();
}
