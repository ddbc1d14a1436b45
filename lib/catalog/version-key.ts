export const VERSION_PREFIX = "VERSION#";

/** For a pipeline's version or a job's. It is padded, so that the keys sort as the numbers do. */
export function versionSortKey(version: number): string {
  return VERSION_PREFIX + String(version).padStart(10, "0");
}
