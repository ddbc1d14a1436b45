import * as z from "zod";
import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { fittedValue, tableColumnOf } from "../databases/fit.ts";
import type { Engine } from "../engine.ts";
import { EMPTY_TYPE, ident, literal, OPEN_DECIMAL, storedType, valueOf } from "../records.ts";
import type { Column, Records } from "../records.ts";

// A file gives a column a type with room for any batch, since a reader of a folder rounds every file to the types of
// the first. Such types are clumsy to compute with, so the file's metadata also names the type that its own values need.

const METADATA_KEY = "stepyard.columns";

const noteSchema = z.object({
  name: z.string(),
  stored: z.string(),
  type: z.string().regex(/^("NULL"|[A-Z ]+|DECIMAL\(\d+,\d+\))$/),
  isInferred: z.boolean().optional(),
  isScaleOpen: z.boolean().optional(),
  steadyType: z
    .string()
    .regex(/^([A-Z ]+|DECIMAL\(\d+,\d+\))$/)
    .optional(),
});
type Note = z.output<typeof noteSchema>;

interface Metadata {
  notes: string | null;
  recordBytes: number | null;
}

/** `isInferred` is that of the run which wrote the file. Only a job that adds to the file should heed it. */
export async function readParquet(engine: Engine, name: string, path: string): Promise<Records> {
  const file = literal(path);
  const sql = `FROM read_parquet(${file}, hive_partitioning = false)`;
  const stored = await engine.describe(sql).catch((cause: Error) => {
    throw new JobFailure("InvalidFile", `${name} cannot be read as Parquet: ${cause.message.replaceAll(path, name)}`, {
      cause,
    });
  });
  // Other tools copy a file's metadata to one with other values.
  const [metadata] = await engine.rows<Metadata>(`
    SELECT (SELECT first(try(decode(value))) FROM parquet_kv_metadata(${file}), parquet_file_metadata(${file})
        WHERE key = '${METADATA_KEY}' AND created_by LIKE 'DuckDB%') AS notes,
      (SELECT max(row_group_bytes / greatest(row_group_num_rows, 1)) FROM parquet_metadata(${file})) AS recordBytes`);
  const bytes = metadata?.recordBytes ?? 0;
  await engine.expect({ columns: stored.length, longest: bytes, typical: bytes });
  const notes = notesIn(metadata?.notes ?? "[]");
  if (notes.size === 0) return { sql, columns: stored };
  const columns = stored.map((column): Column => {
    const { stored: type, ...own } = notes.get(column.name) ?? {};
    return type === column.type ? { ...column, ...own } : column;
  });
  const list = columns.map(
    (column) => `${column.type === EMPTY_TYPE ? "NULL" : valueOf(column)}::${column.type} AS ${ident(column.name)}`,
  );
  return { sql: `SELECT ${list.join(", ")} ${sql}`, columns };
}

function notesIn(text: string): Map<string, Note> {
  try {
    const notes = z.array(noteSchema).parse(JSON.parse(text));
    return new Map(notes.map((note) => [note.name, note]));
  } catch {
    return new Map();
  }
}

/** The digits before and after the point that an exact type holds. */
export function roomOf(type: string): { digits: number; places: number } | undefined {
  const [, precision, scale] = /^DECIMAL\((\d+),(\d+)\)$/.exec(type) ?? [];
  if (precision) return { digits: Number(precision) - Number(scale), places: Number(scale) };
  return /^U?((TINY|SMALL|BIG|HUGE)INT|INTEGER)$/.test(type)
    ? { digits: type.includes("HUGE") ? 38 : 20, places: 0 }
    : undefined;
}

const IDENTIFIER = /(^|[\W_])(id|Id|ID)$|[a-z](Id|ID)$/;

/** Nothing but its name can tell a column that will always be whole from one that happens to be today. */
function typeInSeries(column: Column): string {
  if (column.steadyType) return column.steadyType;
  if (!column.isScaleOpen) return storedType(column);
  return IDENTIFIER.test(column.name) ? "DECIMAL(38,0)" : OPEN_DECIMAL;
}

const ownType = ({ name, type }: Omit<Note, "stored">): string => storedType({ name, type });

/** A file that stands alone is not refused for a number that only its own type holds. */
async function typesAlone(engine: Engine, records: Records): Promise<[Records, string[]]> {
  const lacks = (column: Column, room: "digits" | "places"): boolean =>
    /^DECIMAL|HUGEINT$/.test(column.type) &&
    (roomOf(column.type)?.[room] ?? 0) > (roomOf(storedType(column))?.[room] ?? 0);
  const tests = records.columns.flatMap((column, i) =>
    lacks(column, "digits")
      ? [`bool_or(abs(${valueOf(column)}) >= 1${"0".repeat(roomOf(storedType(column))?.digits ?? 0)}) AS c${i}`]
      : [],
  );
  const kept = tests.length > 0 ? await engine.keep(records) : records;
  const [isLong = {}] =
    tests.length > 0 ? await engine.rows<Record<string, boolean>>(`SELECT ${tests.join(", ")} FROM (${kept.sql})`) : [];
  return [
    kept,
    kept.columns.map((each, i) => (isLong[`c${i}`] || lacks(each, "places") ? ownType(each) : storedType(each))),
  ];
}

/** SQL for the value in the type, which fails if that would change it. */
function valueAs(column: Column, type: string): string {
  const value = valueOf(column);
  if (type === "INTERVAL") {
    const refusal = `Parquet cannot hold the value of ${quote(column.name)}: an interval that is negative or finer than a millisecond. Cast it to VARCHAR.`;
    const isLost = `microsecond(${value}) % 1000 <> 0 OR contains(${value}::VARCHAR, '-')`;
    return `CASE WHEN ${isLost} THEN error(${literal(refusal)}) ELSE ${value} END`;
  }
  const [own, room] = [roomOf(column.type), roomOf(type)];
  if (column.type === type || (!room && column.type !== "VARCHAR")) return `${value}::${type}`;
  const checked = fittedValue({ column, tableColumn: tableColumnOf({ name: column.name, type }) });
  if (!own || !room || own.places > room.places) return checked;
  // Between exact types a cast is much quicker than the check, and can only overflow.
  return own.digits <= room.digits && type.startsWith("DECIMAL") && !column.type.includes("HUGE")
    ? `${value}::${type}`
    : `coalesce(try_cast(${value} AS ${type}), ${checked})`;
}

/** A query, and the options of COPY. The files of a series, such as one for each day, must all have the same types. */
export async function asParquet(engine: Engine, given: Records, isSeries: boolean): Promise<[string, string]> {
  const [{ sql, columns }, types] = isSeries
    ? [given, given.columns.map(typeInSeries)]
    : await typesAlone(engine, given);
  const list = columns.map((column, i) => `${valueAs(column, types[i] as string)} AS ${ident(column.name)}`);
  const notes = columns.flatMap(({ name, type, isInferred, isScaleOpen, steadyType }, i): Note[] => {
    const stored = types[i] as string;
    if (!isInferred && !isScaleOpen && !steadyType && type !== EMPTY_TYPE) return [];
    const isConverted = type === "VARCHAR" || type === "DOUBLE";
    const own = type.includes("HUGE") ? ownType({ name, type }) : type;
    return [{ name, stored, type: isConverted ? stored : own, isInferred, isScaleOpen, steadyType }];
  });
  const metadata = notes.length > 0 ? `, KV_METADATA {'${METADATA_KEY}': ${literal(JSON.stringify(notes))}}` : "";
  return [`SELECT ${list.join(", ")} FROM (${sql})`, `${engine.parquetOptions(columns.length)}${metadata}`];
}
