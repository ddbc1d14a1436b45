import { formatBytes, LIMITS } from "../base/limits.ts";
import { JobFailure } from "./failure.ts";

export function documentTooLarge(what: string, limit: number = LIMITS.documentBytes): JobFailure {
  const advice = "Keep large data in a file, and pass its name.";
  return new JobFailure("DocumentTooLarge", `${what} is larger than the limit of ${formatBytes(limit)}. ${advice}`);
}

/** The parser quotes a few characters of the text, which could be half a secret. So it is shown a text without any. */
export function whyNotJson(redacted: string): string {
  try {
    JSON.parse(redacted);
    return "It holds a secret that is not escaped.";
  } catch (error) {
    return (error as Error).message;
  }
}

/** Throws a JobFailure unless the text is a JSON document inside the limits. */
export function parseDocument(text: string, what: string, redact = (message: string): string => message): unknown {
  if (Buffer.byteLength(text) > LIMITS.documentBytes) throw documentTooLarge(what);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new JobFailure("InvalidJson", `${what} is not JSON: ${whyNotJson(redact(text))}`);
  }
  const isNested = (each: unknown): each is object => typeof each === "object" && each !== null;
  for (let level = [value].filter(isNested), depth = 1; level.length > 0; depth++) {
    if (depth > LIMITS.documentNesting) {
      throw new JobFailure("DocumentTooDeep", `${what} is nested more than ${LIMITS.documentNesting} levels deep.`);
    }
    level = level.flatMap((each) => Object.values(each).filter(isNested));
  }
  return value;
}
