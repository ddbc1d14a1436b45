import { dataPrefix, digest } from "../aws/names.ts";
import type { Services } from "../services.ts";

/** A text that lies in an item if it is small, and in the bucket if not. */
export type StoredText = { text: string } | { key: string; bytes: number };

/** DynamoDB bills a write by the size of the whole item, and a report reads up to 500 of these. */
const MOST_INLINE_BYTES = 16 * 1024;

/** The key comes from the content, so a repeated or racing write does no harm. */
export async function storeText({ aws }: Services, island: string, folder: string, text: string): Promise<StoredText> {
  const bytes = Buffer.byteLength(text);
  if (bytes <= MOST_INLINE_BYTES) return { text };
  const key = `${dataPrefix(island)}${folder}/${digest(text, 32)}`;
  await aws.objects.put(key, text);
  return { key, bytes };
}

export async function loadText({ aws }: Services, stored: StoredText): Promise<string> {
  return "text" in stored ? stored.text : aws.objects.get(stored.key);
}

export function sizeOf(stored: StoredText): number {
  return "text" in stored ? Buffer.byteLength(stored.text) : stored.bytes;
}
