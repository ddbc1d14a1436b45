import { closeSync, createReadStream, createWriteStream, openSync, readSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { AS_IT_IS } from "../records/flat-writer.ts";
import { linesOf } from "../records/lines.ts";
import { EMPTY_TYPE, ident, literal } from "../records/records.ts";
import type { Column } from "../records/records.ts";
import type { Session } from "../records/session.ts";

// DuckDB runs out of memory when it joins or sorts very large records. So it joins only their places, and the records
// themselves are paired here, one at a time.

/** Rows in a scratch file, each a line with a JSON list of texts. */
interface Listed {
  path: string;
  columns: Column[];
  /** Where each line starts, and then where the file ends. */
  starts: number[];
}

const LINE_FEED = 10;

async function listed({ engine, files }: Session, sql: string): Promise<Listed> {
  const [path, columns] = [files.scratch(), await engine.describe(sql)];
  const texts = columns.map(({ name }) => `${ident(name)}::VARCHAR`);
  await engine.run(
    `COPY (SELECT to_json([${texts.join(", ")}]) FROM (${sql})) TO ${literal(path)} (${AS_IT_IS}, HEADER false)`,
  );
  const starts = [0];
  let offset = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }) as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(LINE_FEED); at >= 0; at = chunk.indexOf(LINE_FEED, at + 1))
      starts.push(offset + at + 1);
    offset += chunk.length;
  }
  return { path, columns, starts };
}

/**
 * `places` is a query for pairs of row numbers, from 1, either of which may be NULL. Gives a query with a row for each
 * pair, in which the structs `o` and `n` hold the columns of those rows of `old` and `fresh`.
 */
export async function spliced(session: Session, old: string, fresh: string, places: string): Promise<string> {
  const { engine, files, tools } = session;
  const [plan, path] = [files.scratch(), files.scratch()];
  await engine.run(`COPY (${places}) TO ${literal(plan)} (${AS_IT_IS}, HEADER false)`);
  const sides = { o: await listed(session, old), n: await listed(session, fresh) };
  const handles = { o: openSync(sides.o.path, "r"), n: openSync(sides.n.path, "r") };
  const rowAt = (side: "o" | "n", place = ""): Buffer => {
    if (place === "") return Buffer.from("null");
    const [start = 0, end = 0] = sides[side].starts.slice(Number(place) - 1, Number(place) + 1);
    const row = Buffer.allocUnsafe(end - start - 1);
    readSync(handles[side], row, 0, row.length, start);
    return row;
  };
  let longest = 1 << 24;
  async function* pairs(): AsyncGenerator<Buffer> {
    for await (const lines of linesOf({ path: plan, name: plan }))
      for (const { text } of lines) {
        const [o, n] = text.split(",");
        const parts = [Buffer.from('{"o":'), rowAt("o", o), Buffer.from(',"n":'), rowAt("n", n), Buffer.from("}\n")];
        const pair = Buffer.concat(parts);
        longest = Math.max(longest, pair.length);
        yield pair;
      }
  }
  try {
    await pipeline(pairs, createWriteStream(path), { signal: tools.signal });
  } finally {
    for (const handle of Object.values(handles)) closeSync(handle);
  }
  const structs = Object.entries(sides).map(([side, { columns }]) => {
    const members = columns.map(
      ({ name, type }, i) => `${literal(name)}: ${type === EMPTY_TYPE ? "NULL" : `${side}[${i + 1}]`}::${type}`,
    );
    return `{${members.join(", ")}} AS ${side}`;
  });
  return `SELECT ${structs.join(", ")} FROM read_json(${literal(path)}, format = 'newline_delimited', compression = 'uncompressed',
    hive_partitioning = false, columns = {o: 'VARCHAR[]', n: 'VARCHAR[]'}, maximum_object_size = ${longest + 1024})`;
}
