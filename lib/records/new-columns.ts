import { quote, suggest } from "../base/problems.ts";
import { JobFailure } from "../job-kit/failure.ts";
import { withColumns } from "./records.ts";
import type { Column, Records } from "./records.ts";
import type { WriteMode } from "./schema.ts";
import type { Session } from "./session.ts";

/** The columns of the records that a target lacks. Throws unless they are to be added. */
export function newColumnsOf(
  records: Records,
  known: readonly { name: string }[],
  where: string,
  { newColumns }: WriteMode,
): Column[] {
  const names = new Set(known.map(({ name }) => name.toLowerCase()));
  const added = records.columns.filter(({ name }) => !names.has(name.toLowerCase()));
  if (!added[0] || newColumns === "add") return added;
  const advice = suggest(
    added[0].name,
    known.map(({ name }) => name),
  );
  throw new JobFailure(
    "UnknownColumn",
    `${where} has no column ${quote(added[0].name)}. ${advice} If it is new, set \`newColumns\` to add or ignore.`,
  );
}

/** For `newColumns: ignore`. */
export function withoutNewColumns(
  { tools }: Session,
  records: Records,
  known: readonly { name: string }[],
  where: string,
): Records {
  const ignored = newColumnsOf(records, known, where, { newColumns: "add" });
  if (ignored.length === records.columns.length)
    throw new JobFailure("UnknownColumn", `${where} has none of the source's columns, so there is nothing to write.`);
  if (ignored.length > 0) tools.log(`New columns that are left out: ${ignored.map(({ name }) => name).join(", ")}.\n`);
  return withColumns(
    records,
    records.columns.filter((column) => !ignored.includes(column)),
  );
}
