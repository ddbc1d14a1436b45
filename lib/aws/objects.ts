import {
  DeleteObjectCommand,
  GetObjectCommand,
  paginateListObjectsV2,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import type { ClientOptions } from "./connection.ts";
import { unless } from "./errors.ts";

const DELETES_AT_ONCE = 50;

/** Texts in Stepyard's bucket. */
export class Objects {
  private readonly client: S3Client;

  constructor(
    options: ClientOptions,
    private readonly bucket: string,
  ) {
    this.client = new S3Client({ ...options, forcePathStyle: options.endpoint !== undefined });
  }

  urlOf(key: string): string {
    return `s3://${this.bucket}/${key}`;
  }

  async put(Key: string, text: string): Promise<void> {
    await this.client.send(new PutObjectCommand({ Bucket: this.bucket, Key, Body: text }));
  }

  async get(Key: string): Promise<string> {
    const { Body } = await this.client.send(new GetObjectCommand({ Bucket: this.bucket, Key }));
    return (await Body?.transformToString()) ?? "";
  }

  async delete(Key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand({ Bucket: this.bucket, Key }));
  }

  /** The keys that start with the prefix, in order. */
  async *list(Prefix: string): AsyncGenerator<string> {
    for await (const { Contents = [] } of paginateListObjectsV2(
      { client: this.client },
      { Bucket: this.bucket, Prefix },
    ))
      yield* Contents.flatMap(({ Key }) => Key ?? []);
  }

  /** Gives false if `mayGoOn` stopped it before all was gone. */
  async removeAll(prefix: string, mayGoOn: () => boolean = () => true): Promise<boolean> {
    const limit = pLimit(DELETES_AT_ONCE);
    const remove = async (key: string, i: number): Promise<boolean> => {
      // The first few always go, so that each call gets somewhere.
      if (i >= DELETES_AT_ONCE && !mayGoOn()) return false;
      await this.delete(key);
      return true;
    };
    for await (const page of paginateListObjectsV2({ client: this.client }, { Bucket: this.bucket, Prefix: prefix })) {
      const keys = (page.Contents ?? []).flatMap(({ Key }) => Key ?? []);
      const removed = await limit.map(keys, remove).finally(() => limit.clearQueue());
      if (removed.includes(false) || (page.IsTruncated && !mayGoOn())) return false;
    }
    return true;
  }

  /** Needs s3:ListBucket, without which S3 answers AccessDenied for a missing key. */
  find(key: string): Promise<string | undefined> {
    return unless(["NoSuchKey"], this.get(key));
  }
}
