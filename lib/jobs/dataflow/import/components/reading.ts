import { quote } from "../../../../base/problems.ts";
import type { Settings, Stream } from "../builder.ts";
import type { Component } from "../component.ts";
import { isPattern } from "../file-url.ts";
import type { FileName } from "../file-url.ts";
import type { Structure } from "../metadata.ts";

// What Clover's readers have in common.

/** No field of Clover's has a name like this. */
const FILE = "#file";

/** The structure of what a reader gives. */
export function structureRead(component: Component): Structure {
  const structure = component.structureOut();
  for (const { name, settings } of structure.fields)
    for (const setting of ["default", "nullValue", "auto_filling"] as const)
      if (settings[setting] !== undefined)
        component.decide(
          `The ${setting} of the field ${quote(name)} is not converted. Give the field its value in a MAP.`,
        );
  return structure;
}

export function checkPolicy(component: Component): void {
  component.ignore("verbose");
  const isStrict = component.choice("dataPolicy", { strict: true, controlled: false, lenient: false }) ?? true;
  if (isStrict) component.ignore("maxErrorCount");
  else
    component.decide(
      "Clover skips its bad rows, but Stepyard finds other rows bad, such as one with too many decimal places. The node is left strict. Decide whether to set its `dataPolicy`.",
    );
}

/** One node for each file, with the records of all in turn. */
export function readAll(
  component: Component,
  type: string,
  files: readonly FileName[],
  settings: Settings,
  declared: Stream["declared"],
): Stream {
  const [first, second] = files;
  const read = (file: FileName): Stream => {
    const isSorted = isPattern({ fileURL: file.fileURL });
    const own = { ...file, ...settings, fileColumn: isSorted ? FILE : undefined };
    const records = { ...(second ? component.extra("file", type, own) : component.main(type, own)), declared };
    if (file.inZip && isPattern({ fileURL: file.inZip }))
      component.decide(
        "Clover reads the files of an archive in the order in which they are stored. Check that the result does not depend on their order.",
      );
    // Clover sorts the names as text, so part-10 comes before part-9.
    return isSorted
      ? component.extra("records", "MAP", { drop: [FILE] }, component.extra("order", "SORT", { by: [FILE] }, records))
      : records;
  };
  const all = second ? component.main("CONCAT", {}, ...files.map(read)) : read(first as FileName);
  const limits = [component.count("numRecords"), isOneFile(files) ? component.count("numSourceRecords") : undefined];
  const count = Math.min(...limits.map((limit) => limit ?? Infinity));
  if (count === 0)
    component.decide("It is limited to 0 records, which is not converted. Decide whether it should read all or none.");
  return count === Infinity || count === 0 ? all : component.extra("first", "DEDUP", { by: [], count }, all);
}

export const isOneFile = (files: readonly FileName[]): boolean => files.length === 1 && !files.some(isPattern);

/** The rows to skip in each file. Clover's own `skipRows` counts over all files together. */
export function skippedRows(component: Component, files: readonly FileName[], { settings }: Structure): number {
  const inMetadata = /^\d+$/.test(settings.skipSourceRows ?? "")
    ? Number(settings.skipSourceRows)
    : Number(settings.skipFirstLine === "true");
  const isFirstSkipped = component.flag("skipFirstLine") ?? false;
  const inEach = (component.count("skipSourceRows") ?? inMetadata) || Number(isFirstSkipped);
  const inAll = component.count("skipRows") ?? 0;
  if (inAll > 0 && !isOneFile(files))
    component.decide(
      "Clover skips rows only at the start of the first file, and Stepyard now does in each. Check `skipRows`.",
    );
  return inEach + inAll;
}
