import type { Aws } from "../aws/connection.ts";
import { digest } from "../base/digest.ts";
import { dataPrefix } from "../environment/names.ts";

/** A text that lies in a row if it is small, and in the bucket if not. */
export type StoredText = { text: string } | { key: string; bytes: number };

/** DynamoDB bills a write by the size of the whole row, and a report reads up to 500 of these. */
const MOST_INLINE_BYTES = 16 * 1024;

/** The key comes from the content, so a repeated or racing write does no harm. */
export async function storeText(
  { aws }: WithBucket,
  island: string,
  folder: string,
  text: string,
): Promise<StoredText> {
  const bytes = Buffer.byteLength(text);
  if (bytes <= MOST_INLINE_BYTES) return { text };
  const key = `${dataPrefix(island)}${folder}/${digest(text, 32)}`;
  await aws.objects.put(key, text);
  return { key, bytes };
}

export async function loadText({ aws }: WithBucket, stored: StoredText): Promise<string> {
  return "text" in stored ? stored.text : aws.objects.get(stored.key);
}

export function sizeOf(stored: StoredText): number {
  return "text" in stored ? Buffer.byteLength(stored.text) : stored.bytes;
}

export interface WithBucket {
  aws: Pick<Aws, "objects">;
}

type RunName = { id: string; island: string };

/** For a run's input, or an output. It is removed with the run. */
export function storeRunText(services: WithBucket, { id, island }: RunName, text: string): Promise<StoredText> {
  return storeText(services, island, `runs/${id}`, text);
}

/** Where a run's large documents and its logs lie. */
export function runPrefix({ id, island }: RunName): string {
  return `${dataPrefix(island)}runs/${id}/`;
}
