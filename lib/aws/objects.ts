import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from "@aws-sdk/client-s3";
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
    let ContinuationToken: string | undefined;
    do {
      const page = await this.client.send(new ListObjectsV2Command({ Bucket: this.bucket, Prefix, ContinuationToken }));
      yield* (page.Contents ?? []).flatMap(({ Key }) => Key ?? []);
      ContinuationToken = page.NextContinuationToken;
    } while (ContinuationToken);
  }

  /** Gives false if `mayGoOn` stopped it before all was gone. */
  async removeAll(prefix: string, mayGoOn: () => boolean = () => true): Promise<boolean> {
    const keys: string[] = [];
    const flush = (): Promise<unknown> => Promise.all(keys.splice(0).map((key) => this.delete(key)));
    for await (const key of this.list(prefix)) {
      if (keys.push(key) < DELETES_AT_ONCE) continue;
      await flush();
      if (!mayGoOn()) return false;
    }
    await flush();
    return true;
  }

  /** Needs s3:ListBucket, without which S3 answers AccessDenied for a missing key. */
  find(key: string): Promise<string | undefined> {
    return unless(["NoSuchKey"], this.get(key));
  }
}
