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

  /** The first keys that start with the prefix. */
  private async list(Prefix: string, MaxKeys: number): Promise<string[]> {
    const { Contents = [] } = await this.client.send(
      new ListObjectsV2Command({ Bucket: this.bucket, Prefix, MaxKeys }),
    );
    return Contents.flatMap(({ Key }) => Key ?? []);
  }

  /** Gives false if `mayGoOn` stopped it before all was gone. */
  async removeAll(prefix: string, mayGoOn: () => boolean = () => true): Promise<boolean> {
    do {
      const keys = await this.list(prefix, DELETES_AT_ONCE);
      await Promise.all(keys.map((key) => this.delete(key)));
      // S3 may give a short page though more follows, so only an empty one is the end.
      if (keys.length === 0) return true;
    } while (mayGoOn());
    return false;
  }

  /** Needs s3:ListBucket, without which S3 answers AccessDenied for a missing key. */
  find(key: string): Promise<string | undefined> {
    return unless(["NoSuchKey"], this.get(key));
  }
}
