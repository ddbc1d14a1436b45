import { createHash } from "node:crypto";

export function digest(content: string | Uint8Array, length: number): string {
  return createHash("sha256").update(content).digest("hex").slice(0, length);
}
