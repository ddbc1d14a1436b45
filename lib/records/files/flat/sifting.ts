import { writeFile } from "node:fs/promises";
import { literal } from "../../records.ts";
import type { Session } from "../../session.ts";
import { undecided } from "../../values/known-values.ts";
import { profileOf } from "../../values/profile.ts";
import type { Sighting } from "../../values/profile.ts";
import { separatorOf, styleOf } from "../../values/separators.ts";
import type { Separator } from "../../values/separators.ts";
import { Tally } from "../../values/tally.ts";
import { numbered } from "../lines.ts";
import type { Line } from "../lines.ts";
import { MOST_SIFTED_COLUMNS, sift } from "../sift.ts";
import type { OddRow } from "../sift.ts";
import { noRejects, textColumn, typed, verdictOf } from "../text-table.ts";
import type { Read } from "../text-table.ts";
import { addsUp, withTotalAt } from "../total-row.ts";
import { Splitter } from "./cells.ts";
import { csvOptions } from "./layout.ts";
import { chooseTypes, judged, scanOf, splitRows } from "./rows.ts";
import type { Flat, PlainFile } from "./rows.ts";
import { FlatSieve } from "./sieve.ts";

/** Gives what a thorough read would, with DuckDB judging only the doubtful rows. Undefined if that cannot be done. */
export async function readBySifting(
  session: Session,
  flat: Flat,
  plainFile: () => Promise<PlainFile>,
): Promise<Read | undefined> {
  const { engine } = session;
  const { file, names, delimiter } = flat;
  const splitter = Splitter.of(file, delimiter);
  if (!splitter || file.keepEmptyRows || names.length > MOST_SIFTED_COLUMNS) return undefined;
  const { path, hasHeader, firstLine } = await plainFile();
  const separator = file.decimalSeparator ?? (flat.showsComma ? "," : ".");
  const sieve = new FlatSieve(flat, splitter, hasHeader, separator);
  const sifted = await sift(session, { ...file, path }, sieve, firstLine);
  if (!sifted) return undefined;
  if (sieve.total && sieve.total.row.start < sifted.passedTo) sieve.countTotal();
  const { aside, total, columns } = sieve;
  const last = total ? [total.row] : [];

  const doubtful = [...aside.doubtful, ...last];
  let table = doubtful.length > 0 ? await tableOf(session, flat, doubtful) : undefined;
  const wellFormed = table ? await engine.count({ sql: `FROM ${table} WHERE fault IS NULL` }) : 0;
  // Where DuckDB has not refused an open quote, it has taken it for something else.
  if (sifted.isCutShort || wellFormed !== aside.suspect.length + last.length) return undefined;
  await engine.expect(sifted.bulk);

  const options = [
    csvOptions(file, delimiter, names.length, sifted.roomBytes),
    `header = ${hasHeader}, new_line = ${literal(sieve.lineBreak === "\r\n" ? "\\r\\n" : "\\n")}`,
    // A thread that starts in the middle of a file may take a line inside quotes for a record.
    `parallel = ${!sieve.spansLines}`,
  ].join(", ");
  const copies = new Map<number, Promise<string>>();
  const scanWithout = async (rows: readonly OddRow[]): Promise<string> => {
    if (!copies.has(rows.length)) copies.set(rows.length, aside.copy(session, path, rows));
    return scanOf(flat, (await copies.get(rows.length)) as string, options);
  };

  let profile = columns.map(({ seen }) => seen);
  const uncounted = columns.map((each) => each.uncounted);
  const open = undecided(profile, uncounted, sifted.passed, (each) => verdictOf(chooseTypes(flat, each)));
  if (open.length > 0) {
    const counted = await profileOf(engine, await scanWithout(last), open.map(textColumn));
    profile = profile.map((seen, i) => counted[open.indexOf(i)] ?? seen);
  }
  if (!hasSeparator(flat, profile, separator)) return undefined;

  let isTotal = false;
  if (total && table) {
    const withTotal = profile.map((seen, i) => new Tally(seen).add(total.cells[i] as string).seen);
    const rows = `(SELECT *, false AS isLast FROM ${await scanWithout(last)}
      UNION ALL BY NAME SELECT *, true AS isLast FROM ${table} WHERE line = ${total.row.line})`;
    isTotal = await addsUp(engine, rows, chooseTypes(flat, withTotal));
    if (isTotal) table = withTotalAt(table, total.row.line);
    else profile = withTotal;
  }
  const types = chooseTypes(flat, profile);
  const rejects = table ? (await judged(session, flat, table, types)).rejects : noRejects(file.dataPolicy);
  const scan = await scanWithout(isTotal ? last : await aside.rejected(session, rejects));
  return { records: typed(scan, types, false), rejects };
}

/** Whether the declared numbers have the decimal separator with which they were taken to fit. */
function hasSeparator({ fields = [], delimiter, file }: Flat, profile: Sighting[][], assumed: Separator): boolean {
  const style = { ...styleOf(profile, delimiter, file.decimalSeparator), takesComma: true };
  return fields.every(({ type }, i) => {
    const seen = profile[i] ?? [];
    const hasFractions = /^(decimal|number)$/.test(type) && seen.some(({ places }) => places > 0);
    return !hasFractions || separatorOf(seen, style) === assumed;
  });
}

async function tableOf(session: Session, flat: Flat, rows: readonly OddRow[]): Promise<string> {
  const lines = rows.flatMap(({ line, text }): Line[] => {
    const pieces = text.replace(/\r?\n$/, "").split(/(\r?\n)/);
    return pieces.flatMap((piece, i) =>
      i % 2 === 0 ? [{ number: line + i / 2, text: piece, after: pieces[i - 1] ?? "\n" }] : [],
    );
  });
  const copy = session.files.scratch();
  await writeFile(copy, numbered(lines, flat.file, flat.delimiter));
  return splitRows(session, flat, [copy]);
}
