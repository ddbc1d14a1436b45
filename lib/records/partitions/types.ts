import { fittedValue, tableColumnOf } from "../databases/fit.ts";
import type { Engine } from "../engine.ts";
import { roomOf } from "../files/parquet.ts";
import { readOneFile } from "../files/read-file.ts";
import { carry, define, EMPTY_TYPE, findColumn, literal, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";
import type { FileTarget } from "../schema.ts";
import type { Session } from "../session.ts";
import type { DataSet, DataSetLayout } from "./data-set.ts";
import { valuesIn } from "./folders.ts";

// Other programs give all the files of a folder the types of the first. So a batch takes the types that the folder has.

export type KnownColumn = DataSetLayout["columns"][number];

/** The columns of a data set, from its layout or else from its last file. */
export async function columnsOf(
  session: Session,
  target: FileTarget,
  { folder, files, layout }: DataSet,
): Promise<KnownColumn[] | undefined> {
  const last = files.at(-1);
  if (!last || layout) return last && layout?.columns;
  const name = folder + last.name;
  const [file] = await session.files.unpacker.unpack({
    name,
    path: (await session.files.find(name, { isCopied: true })) as string,
  });
  if (!file || target.header === false) return undefined;
  const own =
    target.format === "parquet"
      ? await storedColumns(session.engine, file.path)
      : (await readOneFile(session, { ...target, ...file })).records.columns.map((column) => ({ name: column.name }));
  return [
    ...own,
    ...valuesIn(last.name).flatMap(([key]) => (own.some((column) => column.name === key) ? [] : [{ name: key }])),
  ];
}

export const storedColumns = (engine: Engine, path: string): Promise<Column[]> =>
  engine.describe(`FROM read_parquet(${literal(path)}, hive_partitioning = false)`);

/** The records with the known columns in their order, names and types, and then the new ones. Leaves the `key` as it is. */
export function inTypesOf(records: Records, known: readonly KnownColumn[], key: readonly Column[]): Records {
  const names = new Set(known.map(({ name }) => name.toLowerCase()));
  const all: KnownColumn[] = [
    ...known,
    ...records.columns.flatMap(({ name }) => (names.has(name.toLowerCase()) ? [] : [{ name }])),
  ];
  const made = all.map(({ name, type }): [Column, string] => {
    const own = findColumn(records, name);
    if (!own || own.type === EMPTY_TYPE) {
      const column = { name, type: type ?? EMPTY_TYPE };
      return [column, define(column, `NULL::${column.type}`)];
    }
    if (type === undefined || key.includes(own)) return [{ ...own, name }, carry(own, undefined, name)];
    // The writer checks that each number fits, and notes the narrower type that they need.
    if (roomOf(own.type) && roomOf(type) && /^(DECIMAL|BIGINT)/.test(type))
      return [{ ...own, name, steadyType: type }, carry(own, undefined, name)];
    const column = { name, type };
    return [
      column,
      define(
        column,
        own.type === type ? valueOf(own) : fittedValue({ column: own, tableColumn: tableColumnOf(column) }),
      ),
    ];
  });
  return {
    sql: `SELECT ${made.map(([, sql]) => sql).join(", ")} FROM (${records.sql})`,
    columns: made.map(([column]) => column),
  };
}
