import { createHash } from "node:crypto";

const BLOCK_BYTES = 64;

/** SQL for the HMAC-SHA256 of a text, in hex, as RFC 2104 defines it. DuckDB has only the plain hash. */
export function hmacOf(text: string, key: string): string {
  const bytes = Buffer.from(key);
  const block = Buffer.alloc(BLOCK_BYTES);
  (bytes.length > BLOCK_BYTES ? createHash("sha256").update(bytes).digest() : bytes).copy(block);
  const pad = (mask: number): string => `unhex('${Buffer.from(block.map((byte) => byte ^ mask)).toString("hex")}')`;
  return `sha256(${pad(0x5c)} || unhex(sha256(${pad(0x36)} || encode(${text}))))`;
}
