import { JobFailure } from "../../../../job-kit/failure.ts";
import { openDatabase, tableNameOf } from "../../../../records/databases/open.ts";
import { carry } from "../../../../records/records.ts";
import type { Records } from "../../../../records/records.ts";
import type { Session } from "../../../../records/session.ts";
import { writeRecords } from "../../../../records/transfer/transfer.ts";
import type { DbWriter } from "./node.ts";

export async function writeTableOf(session: Session, node: DbWriter, input: Records): Promise<void> {
  const records = node.byPosition ? await withTableNames(session, node, input) : input;
  await writeRecords(session, { ...node, mode: node.mode ?? "append" }, records);
}

async function withTableNames(session: Session, node: DbWriter, { sql, columns }: Records): Promise<Records> {
  const database = await openDatabase(session, node.connection, "write");
  const table = tableNameOf(session, node.table, database.vendor);
  const names = (await database.tableColumnsOf(table))?.map(({ name }) => name);
  if (names?.length !== columns.length)
    throw new JobFailure(
      "InvalidTable",
      `The table ${table.join(".")} ${names ? `has ${names.length} columns` : "does not exist"}, but \`byPosition\` needs one with the ${columns.length} of its input. Remove \`byPosition\` to match columns by name.`,
    );
  return {
    sql: `SELECT ${columns.map((column, i) => carry(column, undefined, names[i])).join(", ")} FROM (${sql})`,
    columns: columns.map((column, i) => ({ ...column, name: names[i] as string })),
  };
}
