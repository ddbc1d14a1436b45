import { stat } from "node:fs/promises";
import { JobFailure } from "../../job-kit/failure.ts";
import { checkedKey, withKeyAsWritten } from "../databases/keys.ts";
import { AS_IT_IS } from "../files/flat-writer.ts";
import { readJsonLines } from "../files/json-reader.ts";
import { jsonOf } from "../files/json-writer.ts";
import { formatOf } from "../files/read-file.ts";
import { writeRecordFile } from "../files/write-file.ts";
import { columnNamed, findColumn, ident, literal, MARK } from "../records.ts";
import type { Records } from "../records.ts";
import type { FileTarget, WriteMode } from "../schema.ts";
import type { Session } from "../session.ts";
import { plainText } from "../values/interpret.ts";
import { mergeFlatFile } from "./flat-target.ts";
import { appended, either, matched } from "./merge.ts";
import type { KeyPair, Merge } from "./merge.ts";
import { mergeParquet } from "./parquet-target.ts";
import { keyInText } from "./text-keys.ts";

const LINE = `${MARK}line`;

/** Gives the number of the records, all of which the file then holds. */
export async function writeFileTarget(
  session: Session,
  target: FileTarget & WriteMode,
  records: Records,
): Promise<number> {
  const { engine, files } = session;
  if (target.mode === "replace") return writeRecordFile(session, target, records);
  const name = session.text(target.file);
  const fresh = await engine.keep(records);
  const key = target.mode === "upsert" ? await checkedKey(engine, fresh, target.key) : [];
  const [path, format] = [await files.find(name), formatOf(name, target.format)];
  if (path === undefined || (await stat(path)).size === 0)
    return writeRecordFile(session, target, format === "parquet" ? withKeyAsWritten(fresh, key) : fresh);
  const count = await engine.count(fresh);
  if (format === "json" || format === "xlsx") throw new JobFailure("WriteError", `Records cannot be added to ${name}.`);
  const merge = { csv: mergeFlatFile, jsonl: mergeJsonLines, parquet: mergeParquet }[format];
  if (count > 0) await merge({ session, target, name, path, fresh, key });
  return count;
}

/** A line that is not replaced stays as it is, and a record may bring new keys. */
async function mergeJsonLines(merge: Merge): Promise<void> {
  const { session, target, name, path, fresh, key } = merge;
  // An append too must not add to a file that cannot be read.
  const { records } = await readJsonLines(session, { name, path, lineColumn: key.length > 0 ? LINE : undefined });
  if (key.length === 0) {
    await writeRecordFile(session, target, fresh);
    return appended(merge, "\n");
  }
  const old = { ...records, columns: records.columns.slice(0, -1) };
  const pairs: KeyPair[] = [];
  for (const column of key) {
    // In JSON the numbers in a column of text are strings, and stay as they were written.
    const asWritten = { ...column, numbers: undefined };
    pairs.push(await keyInText(merge, asWritten, old, plainText(columnNamed(old, column.name, name)), "."));
  }
  // Neighbouring members that come from the same side are made one text before the records are paired.
  const runs: { side: "o" | "n"; members: string[] }[] = [];
  for (const column of [...old.columns, ...fresh.columns.filter((each) => !findColumn(old, each.name))]) {
    const given = findColumn(fresh, column.name);
    const side = given ? "n" : "o";
    if (runs.at(-1)?.side !== side) runs.push({ side, members: [] });
    runs.at(-1)?.members.push(`${literal(`${JSON.stringify(column.name)}:`)} || ${jsonOf(given ?? column)}`);
  }
  const textsOf = (wanted: string): string[] =>
    runs.flatMap(({ side, members }, i) =>
      side === wanted ? [`concat_ws(',', ${members.join(", ")}) AS run${i}`] : [],
    );
  const rows = await matched(
    session,
    { sql: old.sql, list: [`${ident(LINE)} AS line`, ...textsOf("o")].join(", ") },
    { sql: fresh.sql, list: textsOf("n").join(", ") },
    pairs,
  );
  const changed = `'{' || concat_ws(',', ${runs.map(({ side }, i) => `${side}.run${i}`).join(", ")}) || '}'`;
  const copy = session.files.scratch();
  await session.engine.run(`
    COPY (SELECT ${either(changed, "o.line")} ${rows})
    TO ${literal(copy)} (${AS_IT_IS}, HEADER false)`);
  session.files.put(name, copy);
}
