import { quote } from "../../../base/problems.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import type { TableColumn } from "../database.ts";
import type { Row } from "../server.ts";

/** Well under the least max_allowed_packet that servers come with. */
const BATCH_CHARACTERS = 128 * 1024;
/** The most that the protocol adds to a value. */
const PARAMETER_BYTES = 16;

export type Parameter = string | Buffer | null;

/** As texts, a BIT would take the bytes of its digits, and the year 0 would become 2000. */
const takesNumber = ({ type }: TableColumn): boolean => type.startsWith("bit") || type.startsWith("year");

/** `cell` is in hex if the table column is binary. */
function literalOf(tableColumn: TableColumn, cell: string | null): string {
  if (cell === null) return "NULL";
  if (tableColumn.kind === "binary") return `x'${cell}'`;
  const quoted = `'${/['\\]/.test(cell) ? cell.replace(/['\\]/g, "$&$&") : cell}'`;
  return takesNumber(tableColumn) ? `CAST(${quoted} AS DECIMAL(65))` : quoted;
}

const placeholderOf = (tableColumn: TableColumn): string => (takesNumber(tableColumn) ? "CAST(? AS DECIMAL(65))" : "?");

const parameterOf = (tableColumn: TableColumn, cell: string | null): Parameter =>
  tableColumn.kind === "binary" && cell !== null ? Buffer.from(cell, "hex") : cell;

/** What follows VALUES in one statement. */
interface Insert {
  values: string;
  parameters?: Parameter[];
}

/** The rows in their order, in statements that fit into the server's packets. */
export async function* insertsOf(
  batches: AsyncIterable<Row[]>,
  tableColumns: readonly TableColumn[],
  packetBytes: number,
): AsyncGenerator<Insert> {
  let values = "";
  for await (const batch of batches)
    for (const row of batch) {
      const isLong = row.reduce((sum, cell) => sum + (cell?.length ?? 0), 0) > BATCH_CHARACTERS;
      if (!isLong)
        values += `${values && ","}(${tableColumns.map((tableColumn, i) => literalOf(tableColumn, row[i] ?? null)).join(",")})`;
      if (values && (isLong || values.length > BATCH_CHARACTERS)) {
        yield { values };
        values = "";
      }
      if (isLong) yield longInsert(row, tableColumns, packetBytes);
    }
  if (values) yield { values };
}

/** As literals, bytes and quotes take twice their room, and the server drops a connection that sends it too much. */
function longInsert(row: Row, tableColumns: readonly TableColumn[], packetBytes: number): Insert {
  const parameters = tableColumns.map((tableColumn, i) => parameterOf(tableColumn, row[i] ?? null));
  const sizes = parameters.map((value) => Buffer.byteLength(value ?? "") + PARAMETER_BYTES);
  if (sizes.reduce((sum, size) => sum + size, PARAMETER_BYTES) > packetBytes)
    throw new JobFailure(
      "ValueDoesNotFit",
      `The column ${quote(tableColumns[sizes.indexOf(Math.max(...sizes))]?.name ?? "")} makes a row longer than the server's max_allowed_packet of ${packetBytes} bytes. Raise that.`,
    );
  return { values: `(${tableColumns.map(placeholderOf).join(",")})`, parameters };
}
