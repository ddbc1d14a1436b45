import { HttpError } from "./problem.ts";

/** Undefined if any draft will do. A shell often eats the quotes of an ETag, so they are optional. */
export function revisionsWanted(ifMatch = "*"): string[] | undefined {
  return ifMatch === "*" ? undefined : ifMatch.split(",").map((tag) => tag.trim().replace(/^"(.*)"$/, "$1"));
}

/** The revisions that a caller may replace. `*` would match a draft that the caller has never seen. */
export function revisionsSeen(ifMatch: string | undefined): string[] {
  const revisions = ifMatch && revisionsWanted(ifMatch);
  if (!revisions) throw new HttpError(428, "Send the draft's ETag as If-Match, so that no one's edit is lost.");
  return revisions;
}
