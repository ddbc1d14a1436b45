import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { LocalCopy } from "../../job-kit/files/compression.ts";
import { formatOf, readOneFile } from "../files/read-file.ts";
import type { Read } from "../files/text-table.ts";
import { withColumns } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { FileSource } from "../schema.ts";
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
  return readOneFile(session, file);
}
