import { digest } from "../../base/digest.ts";
import { LIMITS } from "../../base/limits.ts";
import { isRecord } from "../../core/definition/shape.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Page } from "./fetch-page.ts";
import type { HttpSettings } from "./schema.ts";

const ENDING = "Check that `next` leads onward, and that it gives nothing on the last page.";

export const isId = (name: string): boolean => /^(_?id|[ug]uid)$/i.test(name);

/** `what` is the subject of the sentence. */
export const repeatedRecord = (what: string): JobFailure =>
  new JobFailure(
    "RepeatedRecord",
    `${what} was also on the page before. The data may have moved while it was read, so run the job again. ` +
      "If the pages always overlap, set `overlap: drop`, or `overlap: keep` if these are two records.",
  );

function hasId(line: string): boolean {
  const record: unknown = JSON.parse(line);
  return isRecord(record) && Object.keys(record).some(isId);
}

/** Notices pages that come round again, and records that do. */
export class Repeats {
  /** The number of each page, by the digests of its URL and of its content. */
  private readonly seen = new Map<string, number>();
  private before = new Set<string>();
  private emptyPages = 0;

  constructor(private readonly overlap: HttpSettings["overlap"]) {}

  checkUrl(name: string, number: number, { origin, pathname, search }: URL): void {
    this.note(name, number, "URL", digest(origin + pathname + search, 32));
  }

  checkContent(name: string, number: number, contentDigest: string): void {
    this.note(name, number, "content", contentDigest);
  }

  /** Gives those to keep, by their index. `text` is the whole body. */
  checkRecords({ name, headers }: Page, number: number, text: string, lines: readonly string[]): number[] {
    // The rest of a body may hold the time. But a page with no records is told from another only by where it leads.
    const leads = [...headers].filter(([header]) => /link|next|cursor|token|continu/.test(header));
    this.checkContent(name, number, digest((lines.length > 0 ? lines : [...leads, text]).join("\n"), 32));
    this.emptyPages = lines.length > 0 ? 0 : this.emptyPages + 1;
    if (this.emptyPages > LIMITS.emptyPages)
      throw new JobFailure(
        "TooManyPages",
        `${name} comes after the limit of ${LIMITS.emptyPages} empty pages in a row. ${ENDING}`,
      );
    const { before, overlap } = this;
    this.before = new Set(lines);
    const again = overlap ? -1 : lines.findIndex((line) => before.has(line) && hasId(line));
    if (again >= 0) throw repeatedRecord(`${name}, record ${again + 1},`);
    return [...lines.keys()].filter((i) => overlap !== "drop" || !before.has(lines[i] as string));
  }

  private note(name: string, number: number, what: string, key: string): void {
    const earlier = this.seen.get(what + key);
    if (earlier !== undefined)
      throw new JobFailure("RepeatedPage", `${name} repeats the ${what} of page ${earlier}. ${ENDING}`);
    this.seen.set(what + key, number);
  }
}
