import { describe, expect, test } from "vitest";
import { feedBench } from "../../support/feeds.ts";

const TARGETS = [
  "out.csv",
  "out.csv.gz",
  "out.parquet",
  "out.jsonl",
  "out.json",
  "out.xlsx",
  { file: "lake", partitionBy: "day" },
];

describe.for(TARGETS.flatMap((to) => [{ to }, ...(to.partitionBy ? [] : [{ to, key: "id" }])]))("%j", (target) => {
  async function grown(newColumns?) {
    const bench = feedBench({ "in/1.csv": "id,day\n1,5\n" });
    const settings = { from: "in/*.csv", onlyNew: true, ...target, newColumns };
    await bench.sync(settings);
    bench.write({ "in/2.csv": "id,day\n2,5\n", "in/3.csv": "id,price,day\n3,1.5,6\n" });
    return { ...bench, settings, all: () => bench.query(target.to.file ?? target.to, "FROM t ORDER BY id") };
  }
  const old = [1, 2].map((id) => ({ id, day: 5 }));

  test("a new column is an error", async () => {
    const { failure, settings, all } = await grown(/json/.test(target.to) ? "error" : undefined);
    expect((await failure({ ...settings, from: "in/3.csv" })).message).toMatch(/has no column "price".*newColumns/s);
    expect(await all()).toEqual([old[0]]);
  });

  test("or is added", async () => {
    const { sync, settings, all } = await grown("add");
    await sync(settings);
    expect(await all()).toEqual([...old.map((row) => ({ ...row, price: null })), { id: 3, day: 6, price: 1.5 }]);
  });

  test("or is ignored", async () => {
    const { sync, settings, all } = await grown("ignore");
    await sync(settings);
    expect(await all()).toEqual([...old, { id: 3, day: 6 }]);
  });
});

test("a key that the target lacks is not ignored", async () => {
  const { failure } = feedBench({ "in.csv": "id,zone\n1,a\n", "out.csv": "id\n1\n" });
  const { message } = await failure({ from: "in.csv", to: "out.csv", key: ["id", "zone"], newColumns: "ignore" });
  expect(message).toMatch(/^out\.csv has no column "zone"/);
});
