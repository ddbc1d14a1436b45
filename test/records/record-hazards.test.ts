import { describe, expect, it } from "vitest";
import { runJob } from "../support/records.ts";

// Input that could give a wrong result without a word, or fail a job on a night when nothing is wrong.

const reader = (more?) => ({ type: "FLAT_FILE_READER", fileURL: "in.csv", ...more });
const [writer, port, input] = [
  { type: "FLAT_FILE_WRITER", fileURL: "out.csv" },
  { type: "OUTPUT_PORT" },
  { type: "INPUT_PORT" },
];
const chain = (...nodes) => ({
  nodes: nodes.map((node, i) => ({ id: `n${i}`, ...node })),
  edges: nodes.slice(1).map((_, i) => ({ from: `n${i}`, to: `n${i + 1}` })),
});
const joined = (left, right, node) => ({
  nodes: [
    { id: "l", ...left },
    { id: "r", ...right },
    { id: "x", ...node },
    { id: "out", ...port },
  ],
  edges: [
    { from: "l", to: "x:0" },
    { from: "r", to: "x:1" },
    { from: "x", to: "out" },
  ],
});
const run = (graph, content = "", more?) => runJob("dataflow", graph, { files: { "in.csv": content }, ...more });
async function copy(content, options?) {
  const { error, read } = await run(chain(reader(options), writer), content);
  return error?.message ?? read("out.csv");
}
const large = (header, row) => `${header}\n${Array.from({ length: 6000 }, (_, i) => `${row(i)}\n`).join("")}`;

it.each([
  ["a delimiter among whole numbers", `${large("id,v", (i) => `${i},${i}`)}7,"a,b"\n`, '\n7,"a,b"\n'],
  ["a comma among decimal commas", `${large("id;v", (i) => `${i};${i},5`)}7;no, sorry\n`, '\n7,"no, sorry"\n'],
  ["a grouped number", `${large("id,v", (i) => `${i},${i}`)}7,"1,200.5"\n`, "\n7,1200.5\n"],
  ["spaces among dates", `${large("id,v", (i) => `${i},2026-03-01`)}7, soon \n`, "\n7, soon \n"],
])("a large file that is only copied keeps %s in a late row", async (_, content, end) => {
  expect((await copy(content)).slice(-end.length)).toBe(end);
});

describe("the header", () => {
  it.each([
    "name,\nAnna,Rome\nBo,Oslo\n",
    "name,,\nAnn,x,y\nBob,z,w\nCy,q,r\n",
    "name,city,,\nAnna,Rome,a,b\nBo,Oslo,c,d\n",
    "a,b\nx,y,z,w\nq,r,s,t\n",
    "name\nSmith, John\nDoe, Jane\n",
    "tags\na\nb\nc\ne|f\ng|h\n",
  ])("is not taken from the records of %j", async (content) => {
    expect(await copy(content)).toMatch(/no clear header.*may be a record.*skipRows/);
  });

  it.each([
    ["People\n", "name,city\nAnna,Rome\n"],
    ["People,\n,\n", "name,city\nAnna,Rome\n"],
    ["People,,\n", "name,city,age\nAnna,Rome,30\n"],
    ["People,\n", "name,age\nAnna,30\n"],
    ["sep=,\n", "name,city\nAnna,Rome\n"],
  ])("is found below %j", async (title, table) => {
    const { read, log } = await run(chain(reader(), writer), title + table);
    expect(read("out.csv")).toBe(table);
    expect(log).toContain("Lines passed over above the table in in.csv");
  });

  it("may be declared absent, and then no record is taken for a title", async () => {
    const [content, header] = ["1,,\n2,a,b\n3,c,d\n", false];
    expect(await copy(content, { header })).toBe(`column1,column2,column3\n${content}`);
    expect(await copy("1\n2,a,b\n3,c,d\n", { header })).toMatch(/line 1: It should have 3 fields, but has 1/);
    expect(await copy("Title\n\n2,a\n3,c\n", { header })).toBe("column1,column2\n2,a\n3,c\n");
  });
});

describe("a last row of totals", () => {
  const content = "id;amount\n1;2,5\n2;3\nTotal;5,5\n";

  it("is a bad row", async () => {
    expect(await copy(content)).toMatch(/line 4: It is a total/);
    expect(await copy(`${large("name,n", (i) => `shop${i},1`)}TOTAL:,6000\n,\n`)).toMatch(/line 6002: It is a total/);
    const { output } = await run(chain(reader({ dataPolicy: "lenient" }), port), content);
    expect(output).toMatchObject({ rejected: { n0: 1 }, records: [{ id: 1 }, { id: 2 }] });
  });

  it("is a record if it is no sum, or the fields are declared", async () => {
    expect(await copy("firm,n\nShell,2\nBP,3\nTotal,4\n")).toBe("firm,n\nShell,2\nBP,3\nTotal,4\n");
    const from = { file: "in.csv", fields: [{ name: "id" }, { name: "amount", type: "decimal" }] };
    expect((await runJob("sync", { from, to: "out.csv" }, { files: { "in.csv": content } })).output.rowCount).toBe(3);
  });
});

describe("numbers that were read as text", () => {
  const content = "a\n9\n100\n20\nn/a\n";
  const most = (m) => run(chain(reader(), { type: "AGGREGATE", set: { m } }, port), content);
  const message = /would be compared as text.*"n\/a"/;

  it("have no greatest one, unless text is meant", async () => {
    expect((await most('MAX( "A" )')).error.message).toMatch(message);
    expect((await most("min(a::VARCHAR)")).output.records).toEqual([{ m: "100" }]);
    const node = { type: "SQL", query: "SELECT min(in0.a) FROM in0" };
    expect((await run(chain(reader(), node, port), content)).error.message).toMatch(message);
    const { error } = await runJob("sql", { query: "SELECT max(a) FROM 'in.csv'" }, { files: { "in.csv": content } });
    expect(error.message).toMatch(message);
  });

  it("are still sorted as numbers after a CONCAT", async () => {
    const graph = joined({ type: "GENERATOR", template: { a: "30" } }, reader(), { type: "CONCAT" });
    graph.nodes.push({ id: "sort", type: "SORT", by: "a" });
    graph.edges.splice(2, 1, { from: "x", to: "sort" }, { from: "sort", to: "out" });
    expect((await run(graph, content)).output.records.map(({ a }) => a)).toEqual(["9", "20", "30", "100", "n/a"]);
  });
});

describe("dates in a form other than ISO's", () => {
  const through = async (node, content = "day\n31/01/2026\n01/02/2026\n") => {
    const { error, output } = await run(chain(reader(), node, port), content);
    return error?.message ?? output.records.length;
  };

  it.each([
    { type: "SORT", by: "day" },
    { type: "AGGREGATE", set: { last: "max(day)" } },
    { type: "FILTER", where: "day >= '2026-02-01'" },
    { type: "FILTER", where: "'2026-02-01' < day" },
    { type: "MAP", set: { late: "day NOT BETWEEN '2026-02-01' AND '2026-03-01'" } },
  ])("are not put in the order of their text by %j", async (node) => {
    expect(await through(node)).toMatch(/as text.*"01\/02\/2026".*`format`/);
  });

  it.each([
    "day <> '31/01/2026'",
    "'31/01/2026' <> day",
    "'1' > day::VARCHAR",
    "strptime(day, '%d/%m/%Y') >= '2026-02-01'",
  ])("may be tested with %s", async (where) => {
    expect(await through({ type: "FILTER", where })).toBe(1);
  });
});

it("a query may give a column of such dates a type under its own name", async () => {
  const query = "FROM (SELECT strptime(day, '%d/%m/%Y') AS day FROM 'in.csv') WHERE day > '2026-01-31'";
  const { output } = await runJob("sql", { query }, { files: { "in.csv": "day\n31/01/2026\n01/02/2026\n" } });
  expect(output.rowCount).toBe(1);
});

it.each([{ condition: "shipped >= created" }, { query: "FROM data WHERE shipped < created" }])(
  "a quality check %j gives no verdict on such dates",
  async (check) => {
    const files = { "in.csv": "created,shipped\n31/01/2026,01/02/2026\n" };
    const { error } = await runJob(
      "quality",
      { from: "in.csv", checks: [{ type: "sql", name: "order", ...check }] },
      { files },
    );
    expect(error.message).toMatch(/compared as text/);
  },
);

it("a JSON key with both numbers and words is not compared", async () => {
  const graph = chain(input, { type: "FILTER", where: "a > 10" }, port);
  const { error } = await run(graph, "", { input: '[{"a":9},{"a":10.4},{"a":"n/a"}]' });
  expect(error.message).toMatch(/"a" holds both numbers and other values/);
});

describe("no records", () => {
  const empty = (graph) => run(graph, "k\n1\n", { input: "[]" });
  const filter = { type: "FILTER", where: "amount > 1" };

  it("flow through a graph that has no metadata", async () => {
    const nodes = [
      filter,
      { type: "SORT", by: "a" },
      { type: "DEDUP" },
      { type: "AGGREGATE", by: "a", set: { b: "sum(c)" } },
    ];
    const { output } = await empty(chain(input, ...nodes, { ...port, phase: 1 }));
    expect([output.records, output.edges.map(({ records }) => records)]).toEqual([[], [0, 0, 0, 0, 0]]);
    expect((await empty(chain(input, { type: "FAIL" }))).error).toBeUndefined();
    const counted = await empty(chain(input, { type: "AGGREGATE", set: { n: "count(*)" } }, port));
    expect(counted.output.records).toEqual([{ n: 0 }]);
  });

  it("replace an earlier file, with a header if an edge declares one", async () => {
    const files = { "in.jsonl": "\n", "out.csv": "earlier" };
    const graph = chain({ type: "JSON_LINES_READER", fileURL: "in.jsonl", dataPolicy: "lenient" }, filter, writer);
    expect((await run(graph, "", { files })).read("out.csv")).toBe("");
    graph.edges[1].metadata = "order";
    const metadata = { order: [{ name: "id" }, { name: "amount", type: "decimal" }] };
    expect((await run({ ...graph, metadata }, "", { files })).read("out.csv")).toBe("id,amount\n");
  });

  it("meet other records, unless the result needs their columns", async () => {
    expect((await empty(joined(input, reader(), { type: "CONCAT" }))).output.records).toEqual([{ k: 1 }]);
    const { output } = await empty(joined(reader(), input, { type: "JOIN", key: "k" }));
    expect(output.edges.map(({ records }) => records)).toEqual([1, 0, 0]);
    const { error } = await empty(joined(reader(), input, { type: "JOIN", key: "k", kind: "left" }));
    expect(error.message).toMatch(/node x: .*no records.*`metadata`/);
  });

  it("add nothing in a sync", async () => {
    const files = { "in.jsonl": "", "out.csv": "a\n1\n" };
    const { output, read } = await runJob("sync", { from: "in.jsonl", to: "out.csv" }, { files });
    expect([output.rowCount, read("out.csv")]).toEqual([0, "a\n1\n"]);
  });

  it("explain why a function cannot be chosen", async () => {
    const year = (y) => run(chain(reader(), { type: "MAP", set: { y } }, port), "day\n");
    expect((await year("year(day)")).error.message).toMatch(/holds no values.*day::DATE/);
    expect((await year("year(day::DATE)")).output.records).toEqual([]);
  });
});
