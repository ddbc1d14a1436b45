import { describe, expect, it } from "vitest";
import { runJob } from "../../support/records.ts";

describe("the samples of a quality step", () => {
  const files = { "in.csv": "id,row,amount,email\n1,a,5,SECRET1\n2,,-3,SECRET2\n2,c,,SECRET3\n4,d,1,SECRET4,x\n" };
  const run = (check, more = {}) => runJob("quality", { from: "in.csv", checks: [check], ...more }, { files });

  it.each([
    [{ type: "range", column: "amount", min: 0 }, [{ row: 2, amount: -3 }]],
    [{ type: "pattern", column: "ROW", pattern: "a" }, [{ row_: 3, row: "c" }]],
    [{ type: "acceptedValues", column: "amount", values: ["5"] }, [{ row: 2, amount: -3 }]],
    [{ type: "notNull", column: ["email", "amount"] }, [{ row: 3, amount: null }]],
    [{ type: "unique", column: "id" }, [2, 3].map((row) => ({ row, id: 2 }))],
    [{ type: "sql", condition: "Amount > id OR 'email' = '' -- email" }, [{ row: 2, id: 2, amount: -3 }]],
    [{ type: "sql", query: "SELECT * FROM data WHERE amount < 0" }, [{ amount: -3 }]],
    [{ type: "sql", query: "FROM data a, data b WHERE a.amount < 0 AND b.amount > 0" }, [{ amount: -3, amount_1: 5 }]],
    [{ type: "sql", query: "FROM data JOIN (VALUES (1)) listed(id) USING (id)" }, [{ id: 1 }]],
    [{ type: "sql", query: "SELECT id, count(*) AS n FROM data GROUP BY 1 HAVING n > 1" }, [{ id: 2, n: 2 }]],
    [{ type: "wellFormed" }, [{ line: 5, error: "It should have 4 fields, but has 5." }]],
  ])("of %j hold only what failed", async (check, samples) => {
    const { output, text, log } = await run(check);
    expect(output.checks[0].samples).toEqual(samples);
    expect(text + log).not.toContain("SECRET");
  });

  it("hold more on request", async () => {
    const check = { type: "notNull", column: "amount" };
    const some = await run(check, { sampleColumns: "ID" });
    expect(some.output.checks.map(({ samples }) => samples[0])).toEqual([
      { row: 3, id: 2, amount: null },
      { line: 5, error: expect.any(String) },
    ]);
    expect((await run(check, { sampleColumns: "*" })).output.checks.map(({ samples }) => samples[0])).toEqual([
      { row_: 3, id: 2, row: "c", amount: null, email: "SECRET3" },
      { line: 5, error: expect.any(String), record: "4,d,1,SECRET4,x" },
    ]);
    expect((await run(check, { sampleColumns: "mail" })).error.message).toContain('no column "mail"');
  });

  it("leave no value in the log when there are to be none", async () => {
    const fields = [{ name: "id" }, { name: "row" }, { name: "amount" }, { name: "email", type: "integer" }];
    const { output, text, log } = await run({ type: "wellFormed" }, { from: { file: "in.csv", fields }, samples: 0 });
    expect(output.checks[0].failed).toBe(4);
    expect(text + log).not.toContain("SECRET");
  });
});

describe("the samples of a matching step", () => {
  const files = {
    "l.csv": "id,a,b\n1,x,SECRET\n2,x,SECRET\n3,SECRET,p\n5,x,SECRET\n5,x,SECRET\n",
    "r.csv": "id,a,c\n2,y,SECRET\n3,SECRET,q\n4,x,SECRET\n",
  };
  const run = (more = {}) =>
    runJob("matching", { left: "l.csv", right: "r.csv", key: "id", rightNames: { b: "c" }, ...more }, { files });

  it("hold the key, and the columns in which that pair differs", async () => {
    expect((await run()).output.samples).toEqual({
      missing: [{ id: 1 }],
      extra: [{ id: 4 }],
      duplicate: Array(2).fill({ side: "left", id: 5 }),
      differing: [
        { id: 2, differences: "a", a_left: "x", a_right: "y" },
        { id: 3, differences: "b", b_left: "p", b_right: "q" },
      ],
    });
  });

  it.each([
    ["c", { id: 1, b: "SECRET" }, 6],
    ["*", { id: 1, a: "x", b: "SECRET" }, 6],
  ])("hold more with sampleColumns: %s", async (sampleColumns, missing, members) => {
    const { samples } = (await run({ sampleColumns })).output;
    expect(samples.missing).toEqual([missing]);
    expect(Object.keys(samples.differing[0])).toHaveLength(members);
  });
});

describe("a report of a matching step", () => {
  const formulas = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " =1"];
  const harmless = ["-5", "-1.5e3", "a=b"];
  const rows = (values, mark = "") => values.map((value, i) => `${mark}${value},-${i + 1}.50\n`).join("");
  const files = { "l.csv": `=k,n\n${rows([...formulas, ...harmless])}`, "r.csv": "=k,n\n" };
  const run = (missing, more = {}) =>
    runJob("matching", { left: "l.csv", right: "r.csv", key: "n", to: { missing } }, { files: { ...files, ...more } });

  it("has no cell or heading that a spreadsheet would run", async () => {
    const [header, ...lines] = (await run("out.csv")).read("out.csv").trimEnd().split("\n");
    expect(header).toBe("'=k,n");
    const cells = [...formulas.map((each) => `'${each}`), ...harmless];
    expect(lines).toEqual(rows(cells).trimEnd().split("\n"));
  });

  it("has none in quotes that a spreadsheet would take off", async () => {
    const { read } = await run({ file: "out.csv", quotedStrings: false }, { "l.csv": '=k,n\n"""=1""",1\n' });
    expect(read("out.csv")).toBe(`'=k,n\n'"=1",1\n`);
  });

  it("is exact in a format for programs", async () => {
    const lines = (await run("out.jsonl")).read("out.jsonl").trimEnd().split("\n");
    expect(lines.map((line) => JSON.parse(line)["=k"])).toEqual([...formulas, ...harmless]);
  });
});
