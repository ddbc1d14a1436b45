import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { JOB_TYPES } from "../../../lib/workers/built-in.ts";
import { feedBench } from "../../support/feeds.ts";
import { dice } from "../../support/random-graphs.ts";
import { seedCount, SEEDED } from "../../support/suites.ts";

const to = { file: "lake/orders", format: "parquet", partitionBy: ["day"] };
const SORTED = "FROM t ORDER BY id";

/** As a program that knows nothing of Stepyard reads it. */
async function plainly(sql) {
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(sql)).getRowsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

test("a backfill replaces only its own partitions, however often it runs", async () => {
  const { sync, write, names, held } = feedBench({ "in.csv": "id,day,amount\n1,2026-03-01,1\n2,2026-03-02,2\n3,,3\n" });
  await sync({ from: "in.csv", to });
  write({ "in.csv": "amount,id,day\n2.5,4,2026-03-02\n" });
  for (let i = 0; i < 2; i++) await sync({ from: "in.csv", to, mode: "replacePartitions" });
  expect(names("lake/orders").map((name) => name.replace(/-\w{16}/, ""))).toEqual([
    "day=2026-03-01/part-0.parquet",
    "day=2026-03-02/part-0.parquet",
    "day=__HIVE_DEFAULT_PARTITION__/part-0.parquet",
  ]);
  for (const from of ["lake/orders", "lake/orders/", { file: "lake/orders", format: "parquet" }])
    expect(await held(from, SORTED)).toEqual(["1 2026-03-01 1", "3  3", "4 2026-03-02 2.5"]);
  expect(await held("lake/orders/day=2026-*/*.parquet", "SELECT id, typeof(day) FROM t")).toEqual(["1 DATE", "4 DATE"]);
  await sync({ from: "in.csv", to, mode: "replace" });
  expect(await held("lake/orders")).toEqual(["2.5 4 2026-03-02"]);
  write({ "in.csv": "id,day\n" });
  await sync({ from: "in.csv", to, mode: "replace" });
  expect([await held("lake/orders"), names("lake/orders")]).toEqual([[], []]);
});

const VALUES = [
  "a",
  "A b",
  "a/b",
  "..",
  "x=y",
  "100%",
  "%41",
  "é",
  "null",
  "__HIVE_DEFAULT_PARTITION__",
  "",
  null,
  "007",
  "7",
  "_x",
  "a.",
  "*",
  "${x}",
];

test.for(Array.from({ length: seedCount(2, 12) }, (_, seed) => seed))(
  "a folder holds what a list would: %i",
  SEEDED,
  async (seed) => {
    const { pick, upTo } = dice(seed);
    const { sync, write, query, at } = feedBench();
    const target = { file: pick(["lake", "lake.csv.gz", "lake.jsonl"]), partitionBy: ["k", "n"] };
    if (seed % 2 === 0) target.file = "lake";
    let [model, id] = [[], 0];
    for (let round = 0; round < 4; round++) {
      const batch = Array.from({ length: 1 + upTo(8) }, () => ({ k: pick(VALUES), id: ++id, n: upTo(2) }));
      const mode = pick(["append", "replacePartitions", "replacePartitions", "replace"]);
      write({ "in.jsonl": batch.map((row) => `${JSON.stringify(row)}\n`).join("") });
      await sync({ from: "in.jsonl", to: target, mode });
      const isKept = (old) =>
        mode === "append" || (mode !== "replace" && !batch.some(({ k, n }) => k === old.k && n === old.n));
      model = [...model.filter(isKept), ...batch];
      expect(await query(target.file, SORTED)).toEqual(model);
    }
    if (target.file === "lake")
      expect(
        await plainly(
          `SELECT id::INTEGER, k FROM read_parquet('${at("lake")}/**/*.parquet', hive_types = {k: VARCHAR}) ORDER BY 1`,
        ),
      ).toEqual(model.map((row) => [row.id, row.k]));
  },
);

test("a batch takes the types that the folder has, or is refused", async () => {
  const { sync, write, failure, at } = feedBench({ "in.csv": "day,code,n,at\n1,a,1,2026-03-01 10:00\n" });
  const settings = { from: "in.csv", to, mode: "replacePartitions" };
  await sync(settings);
  write({ "in.csv": "day,code,n,at\n0,1.10,,2026-03-01\n" });
  await sync(settings);
  expect(await plainly(`SELECT code, n::INTEGER, "at" FROM '${at("lake")}/**/*.parquet' ORDER BY day`)).toEqual([
    ["1.10", null, "2026-03-01 00:00:00"],
    ["a", 1, "2026-03-01 10:00:00"],
  ]);
  write({ "in.csv": "day,code,n,at\n2,a,many,\n" });
  expect((await failure(settings)).name).toBe("ValueDoesNotFit");
});

test("another program's folder is read, and its partitions are replaced under their own names", async () => {
  const { sync, held, names, at, write } = feedBench({
    "lake/_SUCCESS": "",
    "lake/month=03/.x.crc": "",
    "lake/month=04/_started": "",
  });
  for (const month of [3, 4])
    await plainly(`COPY (SELECT ${month} AS id) TO '${at(`lake/month=0${month}/data_0.parquet`)}'`);
  expect(await held("lake")).toEqual(["3 03", "4 04"]);
  write({ "in.csv": "id,month\n5,3\n" });
  const from = { file: "in.csv", fields: ["id", "month"].map((name) => ({ name, type: "integer" })) };
  await sync({ from, to: { file: "lake", partitionBy: "month" }, mode: "replacePartitions" });
  expect(names("lake")).toEqual([
    "_SUCCESS",
    "month=03/part-0.parquet",
    "month=04/_started",
    "month=04/data_0.parquet",
  ]);
  expect(await held({ ...from, file: "lake" })).toEqual(["5 3", "4 4"]);
});

test.for([
  ["is in no partition", { "lake/orders/notes.txt": "x" }, {}],
  ["is partitioned by region", { "lake/orders/region=a/x.parquet": "x" }, {}],
  ["is not parquet", { "lake/orders/day=1/x.csv": "x" }, {}],
  ["Delta or Iceberg", { "lake/orders/_delta_log/0.json": "{}" }, {}],
  ["is a file", { "lake/orders": "x" }, {}],
  ["names every column", {}, { partitionBy: ["day", "id"] }],
  ["Partition by text", { "in.csv": "id,day\n1,1.5\n" }, {}],
])("it is refused with: %s", async ([reason, files, more]) => {
  const { failure, names } = feedBench({ "in.csv": "id,day\n1,1\n", ...files });
  const before = names("lake");
  expect((await failure({ from: "in.csv", to: { ...to, ...more }, mode: "replacePartitions" })).message).toContain(
    reason,
  );
  expect(names("lake")).toEqual(before);
});

test("a retry of an append adds nothing twice, and another step's append does", async () => {
  const objects = { get: () => Promise.reject(Object.assign(new Error(), { name: "NoSuchKey" })), put: async () => {} };
  const { sync, held, write } = feedBench({ "in.csv": "id,day\n1,1\n2,2\n" }, { aws: { objects } });
  await sync({ from: "in.csv", to }, { journal: { key: "a", isRetry: false } });
  write({ "in.csv": "id,day\n1,1\n3,3\n" });
  await sync({ from: "in.csv", to }, { journal: { key: "a", isRetry: true } });
  await sync({ from: "in.csv", to }, { journal: { key: "b", isRetry: false } });
  expect(await held("lake/orders", SORTED)).toEqual(["1 1", "1 1", "3 3", "3 3"]);
});

test.for([
  ["sync", { to: "a.parquet", mode: "replacePartitions" }, "has no partitions"],
  ["sync", { to, key: "id" }, "cannot be updated"],
  ["sync", { to, mode: "replacePartitions", watermark: "id" }, "would delete"],
  ["sync", { to: "out/*.csv" }, "cannot be a pattern"],
  ["mask", { to, rules: [{ type: "null", column: "a" }] }, "need a `mode`"],
])("%s refuses %j", ([type, settings, reason]) => {
  expect(JSON.stringify(JOB_TYPES.named(type).schema.safeParse({ from: "a.csv", ...settings }).error.issues)).toContain(
    reason,
  );
});

test.for([
  ["k=2026-03-01%2001%3A00%3A00%2B01", "2026-03-01T00:00:00Z", undefined],
  ["k=true", "TRUE", undefined],
  ["k=03", "3", "AmbiguousKey"],
  ["k=true", "TRUE\n3,maybe", "AmbiguousKey"],
])("the partition %s is not left beside another spelling: %j", async ([folder, value, error]) => {
  const { job, names } = feedBench({ [`lake.csv/${folder}/0.csv`]: "id\n1\n", "in.csv": `id,k\n2,${value}\n` });
  const result = await job("sync", {
    from: "in.csv",
    to: { file: "lake.csv", partitionBy: "k" },
    mode: "replacePartitions",
  });
  expect([result.error?.name, names("lake.csv")]).toEqual([error, [`${folder}/${error ? "" : "part-"}0.csv`]]);
});

test("matching reads a folder's times as it reads those of one Parquet file", async () => {
  const { sync, job } = feedBench({ "in.csv": "id,day,at\n1,1,2026-03-01T10:00:00+01:00\n" });
  const fields = [{ name: "id" }, { name: "day" }, { name: "at", type: "timestamp" }];
  await sync({ from: { file: "in.csv", fields }, to });
  const { output } = await job(
    "matching",
    { left: "in.csv", right: "lake/orders", key: "id" },
    { timezone: "Europe/Rome" },
  );
  expect(output.outcome).toBe("OK");
});
