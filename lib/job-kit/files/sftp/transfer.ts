import { open } from "node:fs/promises";
import type { SftpChannel } from "./channel.ts";

/** With its header, this fits the smallest packet that a server must take. So requests are not split, and stay in order. */
const CHUNK_BYTES = 31 * 1024;
/** As in OpenSSH's own client. It hides the time of a round trip. */
const CHUNKS_AT_ONCE = 64;

/** After an error no chunk starts, but those on their way are waited for, since they use the files. */
async function eachChunk(
  size: number,
  signal: AbortSignal,
  move: (chunk: Buffer, position: number) => Promise<void>,
): Promise<void> {
  const errors: unknown[] = [];
  let next = 0;
  const work = async (): Promise<void> => {
    const buffer = Buffer.alloc(Math.min(CHUNK_BYTES, size));
    while (next < size && errors.length === 0) {
      signal.throwIfAborted();
      const position = next;
      next += CHUNK_BYTES;
      await move(buffer.subarray(0, size - position), position);
    }
  };
  const length = Math.min(CHUNKS_AT_ONCE, Math.ceil(size / CHUNK_BYTES));
  await Promise.all(Array.from({ length }, () => work().catch((error) => errors.push(error))));
  if (errors.length > 0) throw errors[0];
}

/** Fills the chunk, by as many calls as that takes. False if the file ends first. */
async function whole(chunk: Buffer, some: (rest: Buffer, done: number) => Promise<number>): Promise<boolean> {
  for (let done = 0, count; done < chunk.length; done += count)
    if (!(count = await some(chunk.subarray(done), done))) return false;
  return true;
}

export class WrongSize extends Error {}

/** Copies an open file of the server to `path`. ssh2's own `fastGet` cannot be stopped, and takes any end for the end. */
export async function download(
  channel: SftpChannel,
  handle: Buffer,
  size: number,
  path: string,
  signal: AbortSignal,
): Promise<void> {
  const file = await open(path, "w");
  try {
    await eachChunk(size, signal, async (chunk, at) => {
      if (!(await whole(chunk, (rest, done) => channel.read(handle, rest, at + done))))
        throw new WrongSize(`The server sent fewer than the ${size} bytes that it says the file has.`);
      await whole(chunk, async (rest, done) => (await file.write(rest, 0, rest.length, at + done)).bytesWritten);
    });
    if (await channel.read(handle, Buffer.alloc(1), size))
      throw new WrongSize(`The server sent more than the ${size} bytes that it says the file has.`);
  } finally {
    await file.close();
  }
}

/** Copies the file at `path` to an open file of the server, and gives its size. */
export async function upload(channel: SftpChannel, handle: Buffer, path: string, signal: AbortSignal): Promise<number> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    // Servers in front of an object store take writes only in order, and reads of a disk end in any order.
    let turn: Promise<unknown> = Promise.resolve();
    await eachChunk(size, signal, async (chunk, at) => {
      const read = whole(chunk, async (rest, done) => (await file.read(rest, 0, rest.length, at + done)).bytesRead);
      const ready = Promise.all([read, turn]).then(([isWhole]) => isWhole);
      turn = ready;
      if (!(await ready)) throw new Error("The file could not be read to its end.");
      await channel.write(handle, chunk, at);
    });
    return size;
  } finally {
    await file.close();
  }
}
