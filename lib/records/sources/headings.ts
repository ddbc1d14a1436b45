import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { LocalCopy } from "../../job-kit/files/compression.ts";
import { conform } from "../files/conform.ts";
import { formatOf, readOneFile } from "../files/read-file.ts";
import { ColumnMismatch } from "../files/text-table.ts";
import type { Read } from "../files/text-table.ts";
import { columnNamed, define, EMPTY_TYPE, ident, withColumns } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { Field, FileSource } from "../schema.ts";
import type { Session } from "../session.ts";
import type { PathColumn } from "./path-columns.ts";

// What happens when the files of one source differ in their columns, from each other or from the declared fields.

/** Compares each file's columns with those of the first. */
export class Headings {
  private first?: { name: string; columns: readonly Column[] };
  private readonly told = new Set<string>();

  constructor(
    private readonly source: Omit<FileSource, "file">,
    private readonly log: (text: string) => void,
  ) {}

  admit(name: string, records: Records, added: readonly PathColumn[]): Records {
    const { newColumns = "error", format } = this.source;
    // JSON leaves out what is empty, so a key may be in only some files.
    if (formatOf(name, format).startsWith("json")) return records;
    const first = (this.first ??= { name, columns: records.columns });
    const [had, has] = [first, records].map(({ columns }) => new Set(columns.map((each) => each.name.toLowerCase())));
    const extra = records.columns.filter(
      (column) => !had?.has(column.name.toLowerCase()) && !added.some((each) => each.column === column),
    );
    const missing = first.columns.filter((column) => !has?.has(column.name.toLowerCase()));
    if (
      !records.columns.some(
        (column) => had?.has(column.name.toLowerCase()) && !added.some((each) => each.column === column),
      )
    )
      throw new JobFailure(
        "MetadataMismatch",
        `${name} has none of the columns of ${first.name}. It may lack its header, or be the wrong file.`,
      );
    const findings = [
      ...extra.map((column) => `has the column ${quote(column.name)}, which ${first.name} lacks.`),
      ...missing.map((column) => `lacks the column ${quote(column.name)}, which ${first.name} has.`),
    ];
    if (newColumns === "error" && findings[0])
      throw new JobFailure(
        "MetadataMismatch",
        `${name} ${findings[0]} Mend the file, or set \`newColumns\` to add or ignore.`,
      );
    for (const finding of findings) if (this.told.size < this.told.add(finding).size) this.log(`${name} ${finding}\n`);
    return newColumns === "ignore"
      ? withColumns(
          records,
          records.columns.filter((column) => !extra.includes(column)),
        )
      : records;
  }
}

/** Reads a file whose columns may have changed since its `fields` were declared. */
export async function readDeclared(session: Session, file: Omit<FileSource, "file"> & LocalCopy): Promise<Read> {
  const { name, fields = [], newColumns = "error" } = file;
  try {
    return await readOneFile(session, file);
  } catch (error) {
    if (newColumns === "error" || !(error instanceof ColumnMismatch)) throw error;
    const isIn = (names: readonly string[], one: string): boolean =>
      names.some((each) => each.toLowerCase() === one.toLowerCase());
    const missing = fields.filter((field) => !isIn(error.names, field.name));
    if (missing.length === fields.length || missing.some(({ nullable }) => nullable === false)) throw error;
    const extra = error.names.flatMap((each): Field[] =>
      isIn(
        fields.map((field) => field.name),
        each,
      )
        ? []
        : [{ name: each, type: "string" }],
    );
    for (const field of missing) session.tools.log(`${name} lacks the declared column ${quote(field.name)}.\n`);
    for (const field of extra) session.tools.log(`${name} has the undeclared column ${quote(field.name)}.\n`);

    const read = await readOneFile(session, {
      ...file,
      fields: [...fields.filter((field) => !missing.includes(field)), ...extra],
    });
    const nulls = missing.length > 0 ? nullsOf(missing, name) : { sql: "", columns: [] };
    const all = {
      sql: `SELECT ${["*", ...nulls.columns.map((column) => define(column, `NULL::${column.type}`, "NULL::VARCHAR"))].join(", ")} FROM (${read.records.sql})`,
      columns: [...read.records.columns, ...nulls.columns],
    };
    const kept = newColumns === "add" ? [...fields, ...extra] : fields;
    return {
      ...read,
      records: withColumns(
        all,
        kept.map((field) => columnNamed(all, field.name, name)),
      ),
    };
  }
}

/** No records, with the declared columns. */
export function nullsOf(fields: readonly Field[], where: string): Records {
  const nothing = {
    sql: `SELECT ${fields.map(({ name }) => `NULL AS ${ident(name)}`).join(", ")} WHERE false`,
    columns: fields.map(({ name }) => ({ name, type: EMPTY_TYPE })),
  };
  return conform(nothing, fields, where);
}
