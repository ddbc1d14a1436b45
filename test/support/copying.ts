import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { dice } from "./random-graphs.ts";
import { benchWith, newTable } from "./tables.ts";

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** A bench whose clock the test moves. `refused` runs a sync that is stopped just before its commit. */
export function timedBench(grants = {}, folder?) {
  const clock = { time: Date.now(), now: () => clock.time };
  let looks = 0;
  const objects = { get: () => (looks++ > 0 ? Promise.resolve("") : Promise.reject(new Error("NoSuchKey"))) };
  const aws = { objects, secrets: { read: async (id) => grants.secrets[id] } };
  const bench = benchWith({ ...grants, clock, aws }, folder);
  const inTime = (more) => ({ deadline: clock.time + 100_000, ...more });
  const job = (type, settings, more?) => bench.job(type, settings, inTime(more));
  const sql = (query) => bench.sql(query, inTime({}));
  return {
    ...bench,
    clock,
    job,
    sql,
    rows: async (query) => (await sql(query)).rows.map(Object.values),
    sync: (settings, more?) => bench.sync(settings, inTime(more)),
    async refused(settings) {
      looks = 0;
      expect((await job("sync", settings, { stopKey: "stop" })).error.name).toBe("Stopped");
    },
    /** The records of a file or a table, as sorted lines. */
    async held(where, list) {
      const query = `SELECT concat_ws(' ', ${list}) AS line FROM held ORDER BY 1`;
      const { error, output } = await job("sql", { tables: { held: where }, query });
      return error ?? output.rows.map(({ line }) => line);
    },
  };
}

const stamp = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");
const COLUMNS = { id: "INTEGER", seen: "TIMESTAMP", day: "DATE", amount: "DECIMAL(9,2)", code: "VARCHAR(9)" };
const EXTRAS = ["extra1", "extra2"];
const definitions = (columns) =>
  Object.entries(columns)
    .map((column) => column.join(" "))
    .join(", ");
const valuesOf = (rows) =>
  rows
    .map(
      (row) =>
        `(${Object.keys(COLUMNS)
          .map((name) => (row[name] === null ? "NULL" : `'${row[name]}'`))
          .join(", ")})`,
    )
    .join(", ");

/** `begin` writes records, and gives the function that commits them. With no `connect`, they are written then. */
export async function tableSource({ sql }, { connect, timestamp = "TIMESTAMP" } = {}) {
  const from = newTable();
  await sql(`CREATE TABLE ${from.table} (${definitions({ ...COLUMNS, seen: timestamp })})`);
  const insert = (rows) => `INSERT INTO ${from.table} (${Object.keys(COLUMNS).join(", ")}) VALUES ${valuesOf(rows)}`;
  return {
    from,
    async begin(rows) {
      if (!connect) return () => sql(insert(rows));
      const client = await connect();
      await client.query("BEGIN");
      await client.query(insert(rows));
      return () => client.query("COMMIT").then(() => client.end());
    },
    addColumn: (name) => sql(`ALTER TABLE ${from.table} ADD ${name} VARCHAR(9) DEFAULT 'web'`),
  };
}

/** An export of all that has been committed. With `isDelta`, it holds only what came since the last good run. */
export function fileSource({ write, sync }, format, isDelta) {
  let rows = [];
  const extras = {};
  return {
    from: `in.${format}`,
    begin: async (added) => () => rows.push(...added),
    addColumn: (name) => void (extras[name] = "web"),
    copied: () => void (isDelta && (rows = [])),
    async show() {
      const all = rows.map((row) => ({ ...row, ...extras }));
      const lines = [Object.keys({ ...COLUMNS, ...extras }), ...all.map(Object.values)].map((cells) => cells.join(","));
      write("in.csv", `${lines.join("\n")}\n`);
      if (format !== "csv") await sync({ from: "in.csv", to: `in.${format}`, mode: "replace" });
    },
  };
}

/** A target that has room for the columns that will be added. */
export async function roomyTarget({ job, sql }, format?, timestamp = "TIMESTAMP") {
  const columns = { ...COLUMNS, seen: timestamp, ...Object.fromEntries(EXTRAS.map((name) => [name, "VARCHAR(9)"])) };
  const to = format ? `out.${format}` : newTable();
  const nulls = Object.entries(columns).map(([name, type]) => `NULL::${type} AS ${name}`);
  if (!format) await sql(`CREATE TABLE ${to.table} (${definitions(columns)})`);
  else if (format !== "jsonl") await job("sql", { query: `SELECT ${nulls.join(", ")} WHERE false`, to });
  return to;
}

/** Copies a source in batches, with retries, late commits, stray values and added columns. */
export async function expectCopiedOnce(seed, bench, source, to, { watermark, key, isDelta }) {
  const { chance, pick, upTo } = dice(seed);
  const { clock } = bench;
  const settings = { from: source.from, to, watermark, key };
  const [all, extras] = [[], [...EXTRAS]];
  let [open, id] = [[], 0];
  const make = () => {
    const seen = chance(0.01) ? pick([null, "2204-01-01 00:00:00"]) : stamp(clock.time);
    const row = {
      id: ++id,
      seen,
      day: seen?.slice(0, 10) ?? null,
      amount: pick(["1", "1.5", "2.25"]),
      code: pick(["a", "b"]),
    };
    return !key && chance(0.002) ? [row, row] : [row];
  };
  const begin = (count) => {
    const rows = Array.from({ length: count }, make).flat();
    all.push(...rows);
    return source.begin(rows);
  };
  const commit = async (isDue) => {
    const due = open.filter(isDue);
    open = open.filter((each) => !due.includes(each));
    for (const { end } of due) await end();
  };
  const run = async () => {
    await source.show?.();
    if (chance(0.2)) await bench.refused(settings);
    await bench.sync(settings);
    if (chance(0.2)) expect((await bench.sync(settings)).rowCount).toBe(0);
    source.copied?.();
  };

  for (let round = 0; round < 6; round++) {
    if (round % 3 === 1 && !isDelta) {
      // A server would wait for them.
      await commit(() => true);
      await source.addColumn(extras.pop());
    }
    open.push({ began: clock.time, end: await begin(upTo(3)) });
    clock.time += 1000;
    await (
      await begin(chance(0.6) ? 1100 : upTo(5))
    )();
    await run();
    if (isDelta && round % 3 === 1) await source.addColumn(extras.pop());
    clock.time += pick([MINUTE, 25 * MINUTE, 55 * MINUTE, DAY]);
    await commit(({ began }) => clock.time - began >= HOUR - 1000 || chance(0.2));
  }
  await commit(() => true);
  await (
    await begin(1)
  )();
  await run();
  const lines = all.map(({ id, seen, amount, code }) =>
    [id, seen, Number(amount).toFixed(2), code].filter(Boolean).join(" "),
  );
  expect(await bench.held(to, "id, seen::TIMESTAMP, amount::DECIMAL(9,2), code")).toEqual(lines.sort());
}

/** The rows that a ledger of format 1 was made from, by the column that was the watermark. */
export const FORMAT_1_CASES = {
  plain: { watermark: "seen", stray: [] },
  future: { watermark: "seen", stray: ["(7, '2204-01-01 00:00:00', 7, 'x')"] },
  id: { watermark: "id", stray: ["(999999, '2024-01-02 00:00:00', 7, 'x')"] },
};

export async function format1Source({ sql }, name, mode, timestamp) {
  const table = `old_${name}_${mode}`;
  const rows = [
    "(1, '2024-01-01 00:00:00', 1, 'a'), (2, '2024-01-02 00:00:00', 1.5, 'b'), (3, '2024-01-02 00:00:00', 2, NULL), (4, NULL, 4, 'd')",
    ...FORMAT_1_CASES[name].stray,
  ];
  const columns = `id INTEGER, seen ${timestamp}, amount DECIMAL(9,2), note VARCHAR(9)`;
  for (const each of [table, `${table}_copy`])
    await sql(`CREATE TABLE ${each} (${columns}); INSERT INTO ${each} VALUES ${rows.join(", ")}`);
  const [from, to] = [table, `${table}_copy`].map((each) => ({ connection: "db", table: each }));
  return { from, to, watermark: FORMAT_1_CASES[name].watermark, ...(mode === "upsert" && { key: "id" }) };
}

/** What holds for watermarks on the tables of every database. */
export function testWatermarks(vendor, grants) {
  const timestamp = vendor === "mysql" ? "DATETIME" : "TIMESTAMP";
  const retype = (column, type) => (vendor === "mysql" ? `MODIFY ${column} ${type}` : `ALTER ${column} TYPE ${type}`);
  async function setUp(columns, values, more = {}) {
    const bench = timedBench(grants);
    const [from, to] = [newTable(), newTable()];
    const change = (sql) => bench.sql(sql.replace(/\bS\b/g, from.table).replace(/\bT\b/g, to.table));
    await change(`CREATE TABLE S (${columns}); INSERT INTO S VALUES ${values}`);
    const settings = { from, to, watermark: "seen", ...more };
    const load = async (others?) => (await bench.sync({ ...settings, ...others })).rowCount;
    const ids = async () => (await bench.rows(`SELECT id FROM ${to.table} ORDER BY id`)).flat();
    return { ...bench, settings, change, load, ids };
  }

  test("a copied row is known after each change of its columns", async () => {
    const { change, load, ids } = await setUp(
      "id INTEGER, seen DATE, amount DECIMAL(9,2), ratio FLOAT4, note VARCHAR(9), spare INTEGER",
      "(1, '2024-01-01', 1.5, 0.1, 'a', 1), (3, '2024-01-01', 2, 0.3, 'b', NULL)",
    );
    const changes = [
      [
        retype("amount", "DECIMAL(12,4)"),
        retype("ratio", "FLOAT8"),
        "DROP spare",
        "ADD channel VARCHAR(9) DEFAULT 'web'",
      ],
      [retype("amount", "VARCHAR(20)"), "RENAME COLUMN note TO remark", retype("seen", timestamp)],
    ];
    await load();
    await change(
      "ALTER TABLE T ADD channel VARCHAR(9); ALTER TABLE T ADD remark VARCHAR(9); ALTER TABLE T ADD since DATE",
    );
    for (const [i, each] of changes.entries()) {
      await change(
        `${each.map((sql) => `ALTER TABLE S ${sql};`).join("")} INSERT INTO S (id, seen) VALUES (${2 * i}, '2024-01-01')`,
      );
      expect(await load()).toBe(1);
    }
    await change("ALTER TABLE S RENAME COLUMN seen TO since");
    expect([await load({ watermark: "since" }), await ids()]).toEqual([0, [0, 1, 2, 3]]);
  });

  test.for(["id", "seen"])(
    "an append by %s does not copy an updated row again, but one in its place",
    async (watermark) => {
      const { change, load, ids } = await setUp(
        `id INTEGER, seen ${timestamp}, state VARCHAR(9)`,
        "(1, '2024-01-01 10:00:00', 'new'), (2, '2024-01-01 10:00:00', 'new'), (4, '2024-01-01 10:01:00', 'new')",
        { watermark },
      );
      await load();
      await change(
        "UPDATE S SET state = 'paid'; DELETE FROM S WHERE id = 2; INSERT INTO S VALUES (3, '2024-01-01 10:00:00', 'new')",
      );
      expect([await load(), await ids()]).toEqual([1, [1, 2, 3, 4]]);
    },
  );

  test("an append knows an updated row by its primary key", async () => {
    const { change, load } = await setUp(
      `state VARCHAR(9), seen ${timestamp}, code INTEGER PRIMARY KEY`,
      "('new', '2024-01-01', 1), ('old', '2024-01-01', 2), ('new', '2024-01-02', 3)",
    );
    await load();
    await change(
      "UPDATE S SET state = 'paid' WHERE code = 1; DELETE FROM S WHERE code = 2; INSERT INTO S VALUES ('old', '2024-01-01', 4)",
    );
    expect(await load()).toBe(1);
  });

  test("a column that differs in each run makes no row new", async () => {
    const { change, sync, settings, ids } = await setUp(
      "id INTEGER, seen DATE",
      "(1, '2024-01-01'), (2, '2024-01-02'), (3, NULL)",
    );
    const from = { connection: "db", query: `SELECT \${run} AS loaded, id, seen FROM ${settings.from.table}` };
    for (const run of ["4", "5"]) {
      await change(`INSERT INTO S VALUES (${run}, '2024-01-02')`);
      await sync({ ...settings, from, feed: "all" }, { params: { run } });
    }
    expect(await ids()).toEqual([1, 2, 3, 4, 5]);
  });

  test("an upsert takes a row as it is now, though its time has gone back", async () => {
    const { change, load, held, settings } = await setUp(
      `id INTEGER, seen ${timestamp}, n INTEGER`,
      "(1, '2024-01-01 10:01:00', 1)",
      { key: "id" },
    );
    await load();
    await change("UPDATE S SET n = 2, seen = '2024-01-01 10:00:00'");
    expect([await load(), await load(), await held(settings.to, "id, n")]).toEqual([1, 0, ["1 2"]]);
  });

  test("a time in the future stops nothing, and one that no calendar has is like NULL", async () => {
    const strays = {
      duckdb: ["infinity", "-infinity"],
      postgres: ["infinity", "0044-03-15 BC"],
      mysql: ["9999-12-31", "0000-00-00"],
    }[vendor];
    const { change, sync, settings, clock, held } = await setUp(`id INTEGER, seen ${timestamp}`, "(1, '2204-01-01')", {
      to: "out.csv",
    });
    const digits = `(${Array.from({ length: 40 }, (_, i) => `SELECT ${i} AS n`).join(" UNION ALL ")})`;
    const outputs = [];
    for (const day of [1, 2, 3]) {
      await change(`
        ${vendor === "mysql" ? "SET sql_mode = '';" : ""} INSERT INTO S VALUES (2, '${strays[0]}'), (3, '${strays[1]}');
        INSERT INTO S SELECT 4, TIMESTAMP '2024-01-0${day} 00:00:00' FROM ${digits} a, ${digits} b`);
      outputs.push(await sync(settings));
      clock.time += DAY;
    }
    expect(outputs).toEqual(
      [1603, 1602, 1602].map((rowCount, i) => ({ mode: "append", rowCount, watermark: `2024-01-0${i + 1} 00:00:00` })),
    );
    expect((await held("out.csv", "id")).length).toBe(4807);
  });

  test("an edited query needs a feed, which goes on from its watermark", async () => {
    const { change, job, load, ids, settings } = await setUp("id INTEGER, seen INTEGER", "(1, 1), (2, 2)");
    const from = (list) => ({ connection: "db", query: `SELECT ${list} FROM ${settings.from.table}` });
    await load({ from: from("*") });
    await change("INSERT INTO S VALUES (3, 3)");
    for (const list of ["id, seen", "id + 10 AS id, seen"])
      expect((await job("sync", { ...settings, from: from(list) })).error.name).toBe("AmbiguousFeed");
    expect(await load({ from: from("id, seen"), feed: "orders" })).toBe(1);
    expect([await load({ from: from("seen, id"), feed: "orders" }), await ids()]).toEqual([0, [1, 2, 3]]);
  });

  test("the source is not asked for rows that can no longer be late", async () => {
    const { change, load, clock, settings } = await setUp("id INTEGER, seen INTEGER", "(1, 1)");
    const from = {
      connection: "db",
      query: `SELECT * FROM ${settings.from.table}`,
      fields: [
        { name: "id", type: "integer", nullable: false },
        { name: "seen", type: "integer" },
      ],
    };
    await change(`INSERT INTO S VALUES ${Array.from({ length: 1100 }, (_, i) => `(2, ${i + 2})`).join(", ")}`);
    await load({ from });
    clock.time += DAY;
    await load({ from });
    // This row would fail the job.
    await change("UPDATE S SET id = NULL WHERE seen = 1; INSERT INTO S VALUES (3, 2000)");
    expect(await load({ from })).toBe(1);
  });

  test("after another job has replaced the table, an append asks whether its watermark holds", async () => {
    const { change, job, load, ids, settings } = await setUp("id INTEGER, seen INTEGER", "(1, 1), (2, 2)");
    await load();
    await job("sql", { query: "SELECT 2 AS id, 2 AS seen", to: settings.to, mode: "replace" });
    await change("INSERT INTO S VALUES (3, 3)");
    expect((await job("sync", settings)).error.name).toBe("TableChanged");
    expect([await load({ feed: "all", continues: true }), await load({ feed: "all" }), await ids()]).toEqual([
      1,
      0,
      [2, 3],
    ]);
  });

  const stored = JSON.parse(
    readFileSync(join(import.meta.dirname, "../fixtures/watermarks/format-1/tables.json"), "utf8"),
  );
  test.for(
    Object.keys(FORMAT_1_CASES).flatMap((name) => [
      [name, "append"],
      [name, "upsert"],
    ]),
  )("a ledger of format 1 copies nothing twice and loses nothing: %s, %s", async ([name, mode]) => {
    const bench = timedBench(grants);
    const settings = await format1Source(bench, name, mode, timestamp);
    const [source, target] = [settings.from.table, settings.to.table];
    const entries = stored[vendor].filter(([table]) => table === target);
    await bench.sql(`
        CREATE TABLE IF NOT EXISTS stepyard_watermarks (
          target VARCHAR(255), feed VARCHAR(32), seen VARCHAR(64), watermark_column TEXT, watermark TEXT, PRIMARY KEY (target, feed, seen));
        INSERT INTO stepyard_watermarks VALUES ${entries.map((row) => `(${row.map((cell) => (cell === null ? "NULL" : `'${cell}'`)).join(", ")})`).join(", ")};
        INSERT INTO ${source} VALUES (5, '2024-01-02 00:00:00', 5, 'e'), (6, '2024-01-03 00:00:00', 6, 'f')`);
    if (mode === "append")
      await bench.sql(`
          ALTER TABLE ${source} ${retype("amount", "DECIMAL(12,4)")};
          ALTER TABLE ${source} ADD channel VARCHAR(9) DEFAULT 'web'; ALTER TABLE ${target} ADD channel VARCHAR(9)`);
    expect([(await bench.sync(settings)).rowCount, (await bench.sync(settings)).rowCount]).toEqual([2, 0]);
    expect(await bench.held(settings.to, "id, note")).toEqual(await bench.held(settings.from, "id, note"));
  });
}
