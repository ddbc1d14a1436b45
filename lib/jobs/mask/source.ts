import { conform } from "../../records/files/conform.ts";
import { formatOfSource } from "../../records/http/read-url.ts";
import { carry, define, valueOf } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { nameOf, readRecords } from "../../records/transfer/transfer.ts";
import type { Mask } from "./schema.ts";

/** Reads the records, and keeps what their hashes are made from. */
export async function readSource(session: Session, { from, rules }: Mask): Promise<Records> {
  if (!("connection" in from) && (await formatOfSource(session, from)) !== "parquet")
    return readRecords(session, { ...from, keepsCells: true });
  const { fields, ...undeclared } = from;
  const { sql, columns } = await readRecords(session, undeclared);
  const hashed = rules.flatMap(({ type, column }) =>
    type === "hash" ? column.map((name) => session.text(name).toLowerCase()) : [],
  );
  // Bytes are hashed in DuckDB's text for them, which is not the one that a declared string would get.
  const isBytes = ({ name, type }: Column): boolean => type === "BLOB" && hashed.includes(name.toLowerCase());
  const asText = ({ name }: Column): Column => ({ name, type: "VARCHAR" });
  const list = columns.map((each) => (isBytes(each) ? define(asText(each), `${valueOf(each)}::VARCHAR`) : carry(each)));
  const records = {
    sql: `SELECT ${list.join(", ")} FROM (${sql})`,
    columns: columns.map((each) => (isBytes(each) ? asText(each) : each)),
  };
  return fields ? conform(records, fields, nameOf(session, from)) : records;
}
