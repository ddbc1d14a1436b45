import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from "@zip.js/zip.js";
import { expect } from "vitest";
import { benchWith } from "./tables.ts";

/** A folder to run data jobs in. `held` gives the records of a source as lines, in their order. */
export function feedBench(initial = {}, grants = { connections: { db: { duckdb: "db.duckdb" } } }) {
  const bench = benchWith(grants);
  const at = (name) => join(bench.folder, name);
  const write = (files) => {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(at(name)), { recursive: true });
      writeFileSync(at(name), content);
    }
  };
  write(initial);
  const query = async (source, sql = "FROM t") => {
    const { error, output } = await bench.job("sql", { tables: { t: source }, query: sql });
    expect(error).toBeUndefined();
    return output.rows;
  };
  return {
    ...bench,
    at,
    write,
    query,
    read: (name, encoding = "utf8") => readFileSync(at(name), encoding),
    held: async (source, sql?) => (await query(source, sql)).map((row) => Object.values(row).join(" ")),
    failure: async (settings, more?) => (await bench.job("sync", settings, more)).error,
    /** The files below a folder, but for hidden ones. */
    names: (folder) =>
      (existsSync(at(folder)) ? readdirSync(at(folder), { recursive: true }) : [])
        .filter((name) => statSync(at(join(folder, name))).isFile() && !/(^|\/)\./.test(name))
        .sort(),
  };
}

export async function zipOf(members, options = {}) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...options });
  for (const [name, content] of Object.entries(members))
    await writer.add(name, new Uint8ArrayReader(new Uint8Array(Buffer.from(content))));
  return Buffer.from(await writer.close());
}
