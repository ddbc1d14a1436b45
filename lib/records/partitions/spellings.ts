import { DateTime } from "luxon";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Entry } from "../../job-kit/files/stored-file.ts";
import { isNumeric } from "../records.ts";
import type { Column } from "../records.ts";
import type { Session } from "../session.ts";
import type { DataSet } from "./data-set.ts";
import { folderOf, valuesIn } from "./folders.ts";
import type { PartitionValue } from "./folders.ts";

export const folderIn = ({ name }: Entry): string => name.slice(0, name.lastIndexOf("/") + 1);

/** To a folder's other readers, month=03 is the number 3, and a time may be written in several ways. */
function meaningOf(value: string): string {
  if (/^-?\d+$/.test(value)) return BigInt(value).toString();
  if (/^(true|false)$/i.test(value)) return value.toLowerCase();
  const [, fraction = ""] = /(\.\d*[1-9])/.exec(value) ?? [];
  const time =
    /^\d{4}-\d\d-\d\d/.test(value) && DateTime.fromISO(value.replace(" ", "T").replace(/\.\d+/, ""), { zone: "utc" });
  return time && time.isValid ? `${time.toISO()}${fraction}` : value;
}

/** Gives the folder of a partition: the one that it has, however another program has spelled it, or else a new one. */
export function foldersOf(
  { files }: Session,
  dataSet: DataSet,
  key: readonly Column[],
): (values: readonly PartitionValue[]) => string {
  const isText = ({ type, isInferred }: Column): boolean => type === "VARCHAR" && !isInferred;
  // What looks like a number or a time, but is not declared as one, may be a code.
  const isCertain = (column: Column): boolean => column.type !== "VARCHAR" && !(column.isInferred && isNumeric(column));
  const idOf = (values: readonly PartitionValue[], isByMeaning: (column: Column) => boolean): string =>
    JSON.stringify(
      values.map(([, value], i) => (value !== null && isByMeaning(key[i] as Column) ? meaningOf(value) : value)),
    );
  const [sure, possible] = [isCertain, (column: Column): boolean => !isText(column)];
  const byId = (isByMeaning: (column: Column) => boolean): Map<string, string> =>
    new Map(dataSet.files.map((entry) => [idOf(valuesIn(entry.name), isByMeaning), folderIn(entry)]));
  const [same, alike] = [byId(sure), byId(possible)];
  const ignoresCase = "path" in files.locationOf(dataSet.folder.slice(0, -1)) && process.platform !== "linux";
  const spellings = new Map([...same.values()].map((folder) => [folder.toLowerCase(), folder]));
  return (values) => {
    const known = same.get(idOf(values, sure));
    const folder = known ?? folderOf(values);
    const twin = known ? undefined : alike.get(idOf(values, possible));
    if (twin)
      throw new JobFailure(
        "AmbiguousKey",
        `The partitions ${twin} and ${folder} may be one or two. Declare the types of their columns in \`fields\`: string keeps them apart.`,
      );
    const other = spellings.get(folder.toLowerCase()) ?? folder;
    if (ignoresCase && other !== folder)
      throw new JobFailure(
        "InvalidPartition",
        `This disk may take the partitions ${other} and ${folder} for one. Give their values one spelling.`,
      );
    spellings.set(folder.toLowerCase(), folder);
    return folder;
  };
}
