import { formatBytes, LIMITS } from "../definition/limits.ts";
import { JobFailure } from "./job.ts";

export function documentTooLarge(what: string, limit: number = LIMITS.documentBytes): JobFailure {
  const advice = "Keep large data in a file, and pass its name.";
  return new JobFailure("DocumentTooLarge", `${what} is larger than the limit of ${formatBytes(limit)}. ${advice}`);
}

/** Throws a JobFailure unless the text is a JSON document inside the limits. */
export function parseDocument(text: string, what: string): unknown {
  if (Buffer.byteLength(text) > LIMITS.documentBytes) throw documentTooLarge(what);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new JobFailure("InvalidJson", `${what} is not JSON: ${(cause as Error).message}`, { cause });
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
