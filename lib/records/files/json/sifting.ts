import { writeFile } from "node:fs/promises";
import { literal, MARK } from "../../records.ts";
import type { Session } from "../../session.ts";
import { undecided } from "../../values/known-values.ts";
import { profileOf } from "../../values/profile.ts";
import { Tally } from "../../values/tally.ts";
import { hasOwnDelimiter, inUtf8, numbered } from "../lines.ts";
import type { TextFile } from "../lines.ts";
import { sift } from "../sift.ts";
import { applyPolicy, noRejects, textColumn, typed, verdictOf } from "../text-table.ts";
import type { Read } from "../text-table.ts";
import {
  columnsOf,
  DELIMITER,
  filledLines,
  isScalar,
  rowsOfCopy,
  textsOf,
  typesOf,
  unmarked,
  withFaults,
} from "./columns.ts";
import type { JsonOptions, Key } from "./columns.ts";
import { numberMarker } from "./numbers.ts";
import type { Spelling } from "./numbers.ts";
import { JsonSieve } from "./sieve.ts";

/** A mark and its quotes, for every other byte. */
const MOST_GROWTH = 4;

/** How DuckDB reads a key, with SQL for its text and for its number. */
interface Extraction {
  type: string;
  text: string;
  number?: string;
}

/** Gives what a thorough read would, with DuckDB judging only the doubtful rows. Undefined if that cannot be done. */
export async function readJsonBySifting(session: Session, file: TextFile & JsonOptions): Promise<Read | undefined> {
  const { engine, files, tools } = session;
  const { name, fields, dataPolicy } = file;
  if (file.lineColumn || hasOwnDelimiter(file)) return undefined;
  const path = await inUtf8(file, files.scratch(), tools.signal);
  const sieve = new JsonSieve(fields);
  const { aside, members } = sieve;
  const sifted = await sift(session, { name, path }, sieve);
  // DuckDB has no column without a name, and SQL no text with U+0000.
  if (!sifted || members.size === 0 || [...members.keys()].some((key) => key === "" || key.includes("\0")))
    return undefined;
  sieve.settle();
  if (sifted.hasByteOrderMark) aside.add("changed", { line: 1, start: 0, end: 3, text: "" });

  const lines = aside.doubtful.map(({ line, text }) => ({
    number: line,
    text: text.replace(/\r?\n$/, ""),
    after: "\n",
  }));
  let objects: string | undefined;
  if (lines.length > 0) {
    const copy = files.scratch();
    await writeFile(copy, numbered(filledLines(lines), file, DELIMITER));
    objects = await engine.hold(withFaults(rowsOfCopy([copy])));
    if ((await engine.count({ sql: `FROM (${objects}) WHERE fault IS NULL` })) !== aside.suspect.length)
      return undefined;
  }
  const found = [...members.values()].map((each) => ({ name: each.name, starts: [...each.starts] }));
  const keys = columnsOf(name, found, fields);
  if (keys.some((key) => key.field && key.field.type !== "string" && !isScalar(key))) return undefined;
  await engine.expect({ ...sifted.bulk, columns: keys.length });

  const extractions = keys.map((key, i) => extractionOf(key, `c${i}`, sieve.marks, members.get(key.name)?.spelling));
  const scanOf = (copy: string): string => {
    const columns = keys.map((key, i) => `${literal(key.name)}: '${extractions[i]?.type}'`);
    const most = Math.max(MOST_GROWTH * sifted.bulk.longest, sifted.roomBytes);
    return `(SELECT *, ${extractions.map(({ text }, i) => `${text} AS ${textColumn(i)}`).join(", ")}
      FROM read_json(${literal(copy)}, format = 'newline_delimited', compression = 'uncompressed', records = true, hive_partitioning = false,
        maximum_object_size = ${most}, columns = {${columns.join(", ")}}) AS objects(${keys.map((_, i) => `c${i}`).join(", ")}))`;
  };
  const marker = (): ((bytes: Buffer) => Buffer) | undefined => (sieve.marks === "all" ? numberMarker() : undefined);

  const values = keys.map((key) =>
    [members.get(key.name)?.numbers, members.get(key.name)?.texts].flatMap((each) => each ?? []),
  );
  let profile = values.map((both) => new Tally(both.flatMap(({ seen }) => seen)).seen);
  const uncounted = values.map((both) => new Set(both.flatMap((each) => [...each.uncounted])));
  const open = undecided(profile, uncounted, sifted.passed, (each) => verdictOf(typesOf(keys, each)));
  if (open.length > 0) {
    const counted = await profileOf(
      engine,
      scanOf(await aside.copy(session, path, [], marker())),
      open.map(textColumn),
    );
    profile = profile.map((seen, i) => counted[open.indexOf(i)] ?? seen);
  }
  const types = typesOf(keys, profile);
  const table = objects && `(${textsOf(objects, keys, file)})`;
  const { rejects } = table
    ? await applyPolicy(session, name, table, types, unmarked("json"), dataPolicy, file.placeOf)
    : { rejects: noRejects(dataPolicy) };
  const copy = await aside.copy(session, path, await aside.rejected(session, rejects), marker());
  const withValues = types.map((each, i) => {
    const [{ type }, number] = [each.reading.column, extractions[i]?.number];
    const isAtHand = number && (type === "BOOLEAN" ? extractions[i]?.type === type : /^(BIGINT|DECIMAL)/.test(type));
    return isAtHand ? { ...each, value: `${number}::${type}` } : each;
  });
  return { records: typed(scanOf(copy), withValues, false), rejects };
}

function extractionOf(key: Key, column: string, marks: JsonSieve["marks"], spelling?: Spelling): Extraction {
  const starts = key.starts.join("");
  if (starts === "" || starts === '"') return { type: "VARCHAR", text: column };
  if (starts === "t") return { type: "BOOLEAN", text: `${column}::VARCHAR`, number: column };
  if (starts === MARK && marks === "none" && spelling)
    return { type: spelling.type, text: spelling.text(column), number: spelling.exact(column) };
  // Whatever is not marked has the key's usual spelling.
  const respelled = marks !== "all" && spelling?.type === "DOUBLE" && spelling.text(`${column}::VARCHAR::DOUBLE`);
  const orNumber = (text: string): string =>
    respelled
      ? `CASE WHEN ${column}::VARCHAR >= '-' AND ${column}::VARCHAR < ':' THEN ${respelled} ELSE ${text} END`
      : text;
  const bare = (text: string): string => `if(starts_with(${text}, '${MARK}'), ${text}[2:], ${text})`;
  if (starts === MARK) return { type: "VARCHAR", text: orNumber(bare(column)) };
  const json = `nullif(${column}::VARCHAR, 'null')`;
  const text = isScalar(key) ? bare(`(${column} ->> '$')`) : marks === "none" ? json : unmarked(json);
  return { type: "JSON", text: orNumber(text) };
}
