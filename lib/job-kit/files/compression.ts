import { createReadStream, createWriteStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { JobFailure } from "../failure.ts";

export type Compression = "gzip" | "zstd" | "zip";

const KINDS: Record<Compression, { extension: RegExp; magic: RegExp }> = {
  gzip: { extension: /\.(gz|gzip)$/i, magic: /^1f8b/ },
  // A frame that is to be skipped may come first.
  zstd: { extension: /\.(zst|zstd)$/i, magic: /^(28b52ffd|5.2a4d18)/ },
  zip: { extension: /\.zip$/i, magic: /^504b(0304|0506|0708)/ },
};
const COMPRESSIONS = Object.keys(KINDS) as Compression[];
/** zstd gives all that a piece of input holds at once, which may be 32,000 times as much. */
const ZSTD_PIECE_BYTES = 2048;
const ZSTD_LEVEL = 2;

export const compressionOf = (name: string): Compression | undefined =>
  COMPRESSIONS.find((kind) => KINDS[kind].extension.test(name));

/** The name without the extension of its compression. */
export const plainName = (name: string): string => (compressionOf(name) ? name.slice(0, name.lastIndexOf(".")) : name);

/** What the file's first bytes say that it is. */
export async function compressionIn(path: string): Promise<Compression | undefined> {
  const start = (await buffer(createReadStream(path, { end: 3 }))).toString("hex");
  return COMPRESSIONS.find((kind) => KINDS[kind].magic.test(start));
}

type Bytes = AsyncIterable<Uint8Array>;

async function* throughZstd(chunks: Bytes, way: "pack" | "unpack"): AsyncGenerator<Uint8Array> {
  const zstd = await import("compress-utils/zstd");
  const stream = await (way === "pack"
    ? zstd.createCompressStream({ level: ZSTD_LEVEL })
    : zstd.createDecompressStream());
  try {
    for await (const chunk of chunks) {
      const step = way === "pack" ? chunk.length : ZSTD_PIECE_BYTES;
      for (let at = 0; at < chunk.length; at += step) yield stream.write(chunk.subarray(at, at + step));
    }
    yield stream.finish();
  } finally {
    stream.destroy();
  }
}

/** Writes the file at `path` to `copy`, compressed as its name says. In a zip archive it is called `member`. */
export async function pack(
  kind: Compression,
  path: string,
  copy: string,
  member: string,
  signal: AbortSignal,
): Promise<void> {
  if (kind === "zip") return (await import("./zip.ts")).writeZip(path, copy, member, signal);
  const [from, to] = [createReadStream(path), createWriteStream(copy)];
  await (kind === "gzip"
    ? pipeline(from, createGzip(), to, { signal })
    : pipeline(from, (chunks: Bytes) => throughZstd(chunks, "pack"), to, { signal }));
}

export interface LocalCopy {
  /** For messages. That of a file in a zip archive is the archive's, a slash, and its own. */
  name: string;
  path: string;
}

/** Unpacks a job's files into its scratch folder. */
export class Unpacker {
  private spareBytes = LIMITS.unpackedBytes;

  constructor(
    private readonly scratch: () => string,
    private readonly signal: AbortSignal,
  ) {}

  /** The files that it holds, or itself if its name says that it is not compressed. */
  async unpack(file: LocalCopy, isWanted: (member: string) => boolean = () => true): Promise<LocalCopy[]> {
    const { name, path } = file;
    const kind = compressionOf(name);
    if (!kind) return [file];
    const actual = await compressionIn(path);
    if (actual !== kind)
      throw new JobFailure(
        "InvalidFile",
        `${name} is not a ${kind} file, though its name says so. ${actual ? `It is a ${actual} file. Rename it.` : "Get it again, or rename it if it is not compressed."}`,
      );
    try {
      if (kind === "zip") return await this.unzip(file, isWanted);
      const [from, copy] = [createReadStream(path), this.scratch()];
      const unpacked =
        kind === "gzip"
          ? createGunzip({ chunkSize: 1 << 18 })
          : (chunks: Bytes): Bytes => throughZstd(chunks, "unpack");
      await pipeline(
        from,
        unpacked,
        this.limiter(name, () => from.bytesRead),
        createWriteStream(copy),
        { signal: this.signal },
      );
      return [{ name, path: copy }];
    } catch (cause) {
      this.signal.throwIfAborted();
      if (cause instanceof JobFailure) throw cause;
      const { code, message } = cause as NodeJS.ErrnoException;
      const reason =
        code === "ENOSPC"
          ? "does not fit on the disk when it is unpacked. `runner: container` has a larger disk than the function."
          : `is a broken ${kind} file: ${message.replace(/\.?$/, ".")} It may have been cut short. Get it again.`;
      throw new JobFailure("InvalidFile", `${name} ${reason}`, { cause });
    }
  }

  private async unzip(archive: LocalCopy, isWanted: (member: string) => boolean): Promise<LocalCopy[]> {
    const { membersOf } = await import("./zip.ts");
    const files: LocalCopy[] = [];
    let packedBytes = 0;
    const limiter = this.limiter(archive.name, () => packedBytes);
    for await (const member of membersOf(archive, this.signal)) {
      if (!isWanted(member.name)) continue;
      const file = { name: `${archive.name}/${member.name}`, path: this.scratch() };
      if (compressionOf(member.name) === "zip")
        throw new JobFailure("InvalidFile", `${file.name} is a zip archive inside another, which is not read.`);
      packedBytes = member.packedSoFar;
      if (member.bytes > LIMITS.unpackRatio * packedBytes + this.spareBytes) throw tooLarge(archive.name);
      await member.read((chunks) => pipeline(chunks, limiter, createWriteStream(file.path)));
      files.push(...(await this.unpack(file)));
    }
    return files;
  }

  /** Judges as it goes, so that a file which holds little but repetition is not unpacked to its end. */
  private limiter(name: string, packedBytes: () => number): (chunks: Bytes) => Bytes {
    let [bytes, charged] = [0, 0];
    const count = (more: number): void => {
      const excess = Math.max((bytes += more) - LIMITS.unpackRatio * packedBytes(), 0);
      this.spareBytes -= excess - charged;
      charged = excess;
      if (this.spareBytes < 0) throw tooLarge(name);
    };
    return async function* (chunks) {
      for await (const chunk of chunks) {
        count(chunk.length);
        yield chunk;
      }
    };
  }
}

const tooLarge = (name: string): JobFailure =>
  new JobFailure(
    "InvalidFile",
    `${name} unpacks to more than the limit, which is ${LIMITS.unpackRatio} times its size plus ${formatBytes(LIMITS.unpackedBytes)}. If it is real data, store it uncompressed.`,
  );
