import type { Warning } from "../base/problems.ts";

/** They lie in the row of a draft or a version, which DynamoDB limits to 400 KB. A version has two such lists. */
const MOST_BYTES = 64 * 1024;

export function warningsToStore(warnings: readonly Warning[]): Warning[] {
  let room = MOST_BYTES;
  const kept = warnings.filter((warning) => (room -= Buffer.byteLength(JSON.stringify(warning))) >= 0);
  if (kept.length === warnings.length) return kept;
  const message = `${warnings.length - kept.length} more warnings are left out.`;
  return [...kept, { code: "more-warnings", message, remedy: "`stepyard plan` lists them all." }];
}
