import { createWriteStream } from "node:fs";
import { open, statfs } from "node:fs/promises";
import type { FileHandle } from "node:fs/promises";
import { dirname } from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  S3Client,
  UploadPartCommand,
} from "@aws-sdk/client-s3";
import type { CompletedPart } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import type { ClientOptions } from "./connection.ts";

export interface ObjectName {
  Bucket: string;
  Key: string;
}

/** A write that is complete, but that no one sees before its commit. */
export interface Staged {
  commit(): Promise<void>;
  discard(): Promise<void>;
}

export interface Listed {
  key: string;
  modified?: number;
  tag?: string;
}

type Upload = ObjectName & { UploadId: string | undefined };

const MIB = 1024 * 1024;
const PART_BYTES = 16 * MIB;
const MOST_PARTS = 10_000;
const PARTS_AT_ONCE = 4;
/** The client's own timeout is meant for small calls, and would count the time that a part takes to send. */
const SLOW_CALL_MS = 5 * 60_000;
/** The SDK's timeout and retries end with a reply's headers, so its content needs its own. */
const SILENCE_MS = 30_000;
const DOWNLOAD_TRIES = 3;
/** S3 checks each part against it. A bucket with Object Lock takes no part without one. */
const CHECKSUM = { ChecksumAlgorithm: "CRC32" } as const;

/** Users' files in S3, which may be larger than memory. */
export class Files {
  private readonly client: S3Client;

  constructor(options: ClientOptions) {
    this.client = new S3Client({
      ...options,
      forcePathStyle: options.endpoint !== undefined,
      followRegionRedirects: true,
    });
  }

  /** Gives the object's ETag, or null if there is no such object. */
  async download(name: ObjectName, path: string, abortSignal: AbortSignal): Promise<string | null> {
    for (let tries = 1; ; tries++) {
      const reply = await this.client.send(new GetObjectCommand(name), { abortSignal }).catch(async (error: Error) => {
        if (!(await this.isMissing(name, error, abortSignal))) throw error;
      });
      if (!reply) return null;
      // It may break off before it is read. The error then comes from reading it.
      const body = (reply.Body as Readable).on("error", () => undefined);
      try {
        if (tries === 1) await checkRoom(path, reply.ContentLength ?? 0);
        await save(body, path, abortSignal);
        return reply.ETag as string;
      } catch (error) {
        body.destroy();
        if (error instanceof NoRoom || abortSignal.aborted || tries === DOWNLOAD_TRIES) throw error;
      }
    }
  }

  /**
   * A multipart upload shows only when it is completed, so a job can upload all its files before it shows any. Given
   * what `download` gave as `seen`, the commit fails if someone else has written the object since.
   */
  async stage(name: ObjectName, path: string, abortSignal: AbortSignal, seen?: string | null): Promise<Staged> {
    abortSignal.throwIfAborted();
    // This call is not cut short: an upload whose id never came could not be aborted.
    const { UploadId } = await this.client.send(new CreateMultipartUploadCommand({ ...name, ...CHECKSUM }));
    const upload = { ...name, UploadId };
    const discard = async (): Promise<void> => void (await this.client.send(new AbortMultipartUploadCommand(upload)));
    let file: FileHandle | undefined;
    try {
      file = await open(path);
      const Parts = await this.sendParts(upload, file, abortSignal);
      const condition = seen === null ? { IfNoneMatch: "*" } : { IfMatch: seen };
      const complete = new CompleteMultipartUploadCommand({ ...upload, ...condition, MultipartUpload: { Parts } });
      return { commit: async () => void (await this.client.send(complete, { requestTimeout: SLOW_CALL_MS })), discard };
    } catch (error) {
      await discard().catch(() => undefined);
      throw error;
    } finally {
      await file?.close();
    }
  }

  /** Given what `download` gave as `seen`, it fails if someone else has written the object since. */
  async remove(name: ObjectName, seen?: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand({ ...name, IfMatch: seen })).catch((error: Error) => {
      if (error.name !== "NoSuchKey") throw error;
    });
  }

  /** Unless `isDeep`, all the keys that have a further slash are given as one folder, which has no tag. */
  async *list(Bucket: string, Prefix: string, isDeep: boolean, abortSignal: AbortSignal): AsyncGenerator<Listed> {
    let ContinuationToken: string | undefined;
    do {
      // XML cannot hold every character of a key.
      const page = await this.client.send(
        new ListObjectsV2Command({
          Bucket,
          Prefix,
          Delimiter: isDeep ? undefined : "/",
          ContinuationToken,
          EncodingType: "url",
        }),
        { abortSignal },
      );
      const decoded = (key = ""): string => (page.EncodingType ? decodeURIComponent(key.replaceAll("+", " ")) : key);
      for (const { Key, LastModified, ETag } of page.Contents ?? [])
        yield { key: decoded(Key), modified: LastModified?.getTime(), tag: ETag };
      for (const folder of page.CommonPrefixes ?? []) yield { key: decoded(folder.Prefix) };
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  }

  /** An upload needs one part, and its last may be of any size. So an empty file is one empty part. */
  private async sendParts(upload: Upload, file: FileHandle, abortSignal: AbortSignal): Promise<CompletedPart[]> {
    const { size } = await file.stat();
    const partBytes = Math.max(PART_BYTES, Math.ceil(size / MOST_PARTS));
    const count = Math.max(Math.ceil(size / partBytes), 1);
    const spare: Buffer[] = [];
    const errors: unknown[] = [];
    const send = async (index: number): Promise<CompletedPart> => {
      const buffer = spare.pop() ?? Buffer.alloc(Math.min(partBytes, size));
      const [position, PartNumber] = [index * partBytes, index + 1];
      const Body = buffer.subarray(0, Math.min(partBytes, size - position));
      const { bytesRead } = await file.read(Body, { position });
      if (bytesRead < Body.length) throw new Error("The file could not be read to its end.");
      const part = new UploadPartCommand({ ...upload, ...CHECKSUM, PartNumber, Body });
      const { ETag, ChecksumCRC32 } = await this.client.send(part, { abortSignal, requestTimeout: SLOW_CALL_MS });
      spare.push(buffer);
      return { ETag, ChecksumCRC32, PartNumber };
    };
    // After an error no part starts, but those on their way are waited for: S3 may keep one that arrives after the abort.
    const parts = await pLimit(PARTS_AT_ONCE).map(Array(count).keys(), async (index) =>
      errors.length > 0 ? undefined : send(index).catch((error) => void errors.push(error)),
    );
    if (errors.length > 0) throw errors[0];
    return parts.filter((part) => part !== undefined);
  }

  /** S3 promises NoSuchKey only to a role that may list the bucket. The job role may list a prefix, so it looks. */
  private async isMissing({ Bucket, Key }: ObjectName, { name }: Error, abortSignal: AbortSignal): Promise<boolean> {
    if (name !== "AccessDenied") return name === "NoSuchKey";
    return this.client.send(new ListObjectsV2Command({ Bucket, Prefix: Key, MaxKeys: 1 }), { abortSignal }).then(
      ({ Contents }) => Contents?.[0]?.Key !== Key,
      () => false,
    );
  }
}

class NoRoom extends Error {}

async function checkRoom(path: string, bytes: number): Promise<void> {
  const { bavail, bsize } = await statfs(dirname(path));
  if (bytes <= bavail * bsize) return;
  throw new NoRoom(
    `It has ${Math.ceil(bytes / MIB)} MiB, and the disk has ${Math.floor((bavail * bsize) / MIB)} MiB free. ` +
      "`runner: container` has a larger disk than the function.",
  );
}

async function save(body: Readable, path: string, signal: AbortSignal): Promise<void> {
  const silence = setTimeout(() => body.destroy(new Error("S3 stopped sending it.")), SILENCE_MS);
  async function* watched(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      silence.refresh();
      yield chunk;
    }
  }
  try {
    await pipeline(body, watched, createWriteStream(path), { signal });
  } finally {
    clearTimeout(silence);
  }
}
