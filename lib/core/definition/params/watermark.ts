import type { Finding, Path } from "../../../base/problems.ts";
import { isRecord } from "../shape.ts";
import { mapTexts } from "./template.ts";

// `${watermark}` in the request of a sync's source.

export const WATERMARK = "watermark";

const USE = /(?<!\$)\$\{\s*watermark\s*\}/;
const ALONE = new RegExp(`^${USE.source}$`);

interface Request {
  url: string;
  headers?: unknown;
  body?: unknown;
}

export function usesWatermark({ url, headers, body }: Request): boolean {
  let isUsed = false;
  mapTexts([url, headers, body], (text) => ((isUsed ||= USE.test(text)), text));
  return isUsed;
}

/** Leaves out each query parameter and header whose whole value it is. One that says more cannot go unnoticed. */
export function withoutWatermark<T extends Request>(request: T): T {
  const [, base = "", query] = /^([^?#]*)(?:\?([^#]*))?/.exec(request.url) ?? [];
  const kept = query?.split("&").filter((pair) => !ALONE.test(pair.replace(/^[^=$]*=/, ""))) ?? [];
  const headers = Object.entries(isRecord(request.headers) ? request.headers : {});
  return {
    ...request,
    url: kept.length > 0 ? `${base}?${kept.join("&")}` : base,
    headers: Object.fromEntries(headers.filter(([, value]) => !ALONE.test(String(value)))),
  };
}

/** `known` are the names of the step's parameters and secrets. */
export function checkWatermarkUse(source: unknown, path: Path, known: readonly string[], findings: Finding[]): void {
  if (!isRecord(source) || typeof source.url !== "string") return;
  const request = { ...source, url: source.url };
  const report = (message: string, remedy: string): void =>
    void findings.push({ code: "invalid-value", path, message, remedy });
  if (usesWatermark(request) && known.includes(WATERMARK))
    report("${watermark} is both a parameter and this job's watermark.", "Rename the parameter.");
  else if (source.firstWatermark === undefined && usesWatermark(withoutWatermark(request)))
    report(
      "${watermark} has no value on the first run, and can be left out only as a whole query parameter or header.",
      "Set `firstWatermark` to a value below all records, such as 0 or 1970-01-01.",
    );
}
