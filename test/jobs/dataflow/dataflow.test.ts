import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { applyEdit } from "../../../lib/core/definition/edit/edit.ts";
import { JOB_TYPES } from "../../../lib/workers/built-in.ts";
import { folderWith, pipelineOf, problemsOf, reportOf } from "../../support/pipelines.ts";
import { runJob } from "../../support/records.ts";
import { SLOW } from "../../support/suites.ts";

const files = {
  "orders.csv": "id,customer,amount\n1,007,249.50\n2,012,1200\n3,007,87.2\n4,099,\n5,012,1000.25\n",
  "customers.csv": "customer;name;id\n007;Bond;10\n012;Ada;11\n500;Nobody;12\n",
};
const reader = (id, fileURL, more?) => ({ id, type: "FLAT_FILE_READER", fileURL, ...more });
const writer = (id, more?) => ({ id, type: "FLAT_FILE_WRITER", fileURL: `${id}.csv`, ...more });
const [orders, customers, out] = [reader("orders", "orders.csv"), reader("customers", "customers.csv"), writer("out")];

/** Edges are written as "a>b:1", perhaps followed by a space and a name of metadata. */
const graphOf = (nodes, edges, metadata?) => ({
  nodes,
  edges: edges.map((edge) => edge.split(/[> ]/)).map(([from, to, name]) => ({ from, to, metadata: name })),
  metadata,
});
const run = (nodes, edges, { metadata, ...more } = {}) =>
  runJob("dataflow", graphOf(nodes, edges, metadata), { files, ...more });
const through = (node, more?) => run([orders, { id: "x", ...node }, out], ["orders>x", "x>out"], more);
const counts = ({ output, error }) => error ?? output.edges.map(({ records }) => records);
const idsIn = (text) =>
  text
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => Number(line.split(",")[0]));
const stepOf = (graph) => ({ id: "graph", type: "dataflow", with: graph });

it("runs in a pipeline, and reports the records on each edge", async () => {
  const nodes = [
    reader("read", "${dir}/orders.csv", { guiName: "My orders" }),
    { id: "big", type: "FILTER", where: "amount > ${least}" },
    { id: "sort", type: "SORT", by: ["amount"] },
    { id: "port", type: "OUTPUT_PORT", phase: 5 },
  ];
  const graph = {
    nodes,
    edges: [
      { from: "My orders:0", to: "big:0" },
      { from: "big:0", to: "sort:0" },
      { from: "sort", to: "port" },
    ],
  };
  const report = await reportOf(pipelineOf([stepOf(graph)], { params: { dir: ".", least: "100" } }), {
    folder: folderWith(files),
  });
  expect(report.output).toMatchObject({
    edges: [{ from: "read:0", to: "big:0", records: 5 }, { records: 3 }, { records: 3 }],
    records: [{ id: 1, customer: "007", amount: 249.5 }, { id: 5 }, { id: 2 }],
  });
});

describe("nodes", () => {
  it.each([
    [{ type: "SORT", by: ["amount desc"] }, [2, 5, 1, 3, 4]],
    [{ type: "SORT", by: "customer DESC" }, [4, 2, 5, 1, 3]],
    [{ type: "DEDUP", by: "customer" }, [1, 2, 4]],
    [{ type: "DEDUP", by: "customer", keep: "last" }, [3, 4, 5]],
    [{ type: "DEDUP", by: "customer", keep: "unique" }, [4]],
    [{ type: "DEDUP" }, [1, 2, 3, 4, 5]],
    [{ type: "FILTER", where: "false -- none" }, []],
    [{ type: "SQL", query: "SELECT * FROM in0 ORDER BY id DESC LIMIT 2;" }, [5, 4]],
  ])("%j", async (node, ids) => {
    const result = await through(node);
    expect(counts(result)).toEqual([5, ids.length]);
    expect(idsIn(result.read("out.csv"))).toEqual(ids);
  });

  it("MAP computes, and a renamed column keeps its text", async () => {
    const { read } = await through({
      type: "MAP",
      set: { total: "amount", twice: "amount * 2", one: 1 },
      keep: ["total", "twice", "one"],
    });
    expect(read("out.csv")).toMatch(/^total,twice,one\n249.50,499.00,1\n1200,2400.00,1\n87.2,174.40,1\n,,1\n/);
  });

  it("AGGREGATE sums exactly, in the order of its keys", async () => {
    const { read } = await through({ type: "AGGREGATE", by: "customer", set: { n: "count(*)", total: "sum(amount)" } });
    expect(read("out.csv")).toBe("customer,n,total\n007,2,336.70\n012,2,2200.25\n099,1,\n");
  });

  it.each([
    [{ type: "FILTER", where: "amount > 100" }, [1, 2, 5], [3, 4]],
    [{ type: "DEDUP", by: "customer" }, [1, 2, 4], [3, 5]],
    [{ type: "PARTITION", where: "id < 3" }, [1, 2], [3, 4, 5]],
    [{ type: "COPY" }, [1, 2, 3, 4, 5], [1, 2, 3, 4, 5]],
  ])("%j fills two ports", async (node, first, second) => {
    const result = await run([orders, { id: "x", ...node }, writer("a"), writer("b")], ["orders>x", "x>a", "x:1>b"]);
    expect(counts(result)).toEqual([5, first.length, second.length]);
    expect([idsIn(result.read("a.csv")), idsIn(result.read("b.csv"))]).toEqual([first, second]);
  });

  it("PARTITION by key sends a key to one port, and loses nothing", async () => {
    const make = { id: "make", type: "GENERATOR", count: 1000, template: { key: "n % 50" } };
    const result = await run(
      [make, { id: "x", type: "PARTITION", by: "key" }, writer("a"), writer("b")],
      ["make>x", "x>a", "x:1>b"],
    );
    const [a, b] = ["a.csv", "b.csv"].map((name) => new Set(idsIn(result.read(name))));
    expect([a.size + b.size, counts(result)[1] + counts(result)[2]]).toEqual([50, 1000]);
    expect(Math.min(a.size, b.size)).toBeGreaterThan(10);
  });

  it.each([
    ["inner", "1,007,249.50,Bond,10\n2,012,1200,Ada,11\n3,007,87.2,Bond,10\n5,012,1000.25,Ada,11\n"],
    ["left", "1,007,249.50,Bond,10\n2,012,1200,Ada,11\n3,007,87.2,Bond,10\n4,099,,,\n5,012,1000.25,Ada,11\n"],
    [
      "full",
      "1,007,249.50,Bond,10\n2,012,1200,Ada,11\n3,007,87.2,Bond,10\n4,099,,,\n5,012,1000.25,Ada,11\n,500,,Nobody,12\n",
    ],
  ])("JOIN %s", async (kind, rows) => {
    const result = await run(
      [orders, customers, { id: "x", type: "JOIN", key: "customer", kind }, out],
      ["customers>x:1", "orders>x", "x>out"],
    );
    expect(result.error ?? result.read("out.csv")).toBe(`id,customer,amount,name,right_id\n${rows}`);
  });

  it("JOIN keeps the sides apart when port 1 is the larger", async () => {
    const nodes = [orders, customers, { id: "x", type: "JOIN", key: "customer", kind: "left" }, out];
    const { read } = await run(nodes, ["customers>x", "orders>x:1", "x>out"], {
      files: { ...files, "customers.csv": "customer\n500\n007\n" },
    });
    expect(read("out.csv")).toBe("customer,id,amount\n500,,\n007,1,249.50\n007,3,87.2\n");
  });

  it.each([
    ["n BETWEEN 100 AND 109", [300_000, 300_000, 10, 10]],
    ["n > 1e9", [300_000, 300_000, 0, 0]],
  ])("counts what DuckDB knows that it could skip, where %s", async (where, expected) => {
    const nodes = [
      { id: "make", type: "GENERATOR", count: 300_000, template: { n: "n" } },
      { id: "few", type: "FILTER", where },
      { id: "x", type: "JOIN", key: "n", phase: 1 },
      { id: "end", type: "TRASH" },
    ];
    expect(counts(await run(nodes, ["make>x", "make>few", "few>x:1", "x>end"]))).toEqual(expected);
    const stored = [
      nodes[0],
      { ...nodes[1], phase: 1 },
      { id: "y", type: "SQL", query: "FROM in0" },
      nodes[2],
      nodes[3],
    ];
    const inOnePhase = counts(
      await run(
        stored.map((node) => ({ ...node, phase: 0 })),
        ["make>x", "make>few", "few>y", "y>x:1", "x>end"],
      ),
    );
    expect(inOnePhase).toEqual([...expected, expected[3]]);
  });

  it.each([
    ["id\n1\n2\n", [2]],
    ["id\n-1\n2\n", [-1, 2]],
  ])("JOIN does not take a negative key for its opposite in %j", async (right, ids) => {
    const nodes = [orders, customers, { id: "x", type: "JOIN", key: "id" }, out];
    const result = await run(nodes, ["orders>x", "customers>x:1", "x>out"], {
      files: { "orders.csv": "id\n-1\n-2\n2\n7\n", "customers.csv": right },
    });
    expect([idsIn(result.read("out.csv")), counts(result)]).toEqual([ids, [4, 2, ids.length]]);
  });

  it.each([
    ["customer,name\n012,b\n007,Z\n500,a\n099,\n", '[{"name":"Z","n":2},{"name":"b","n":2},{"name":null,"n":1}]'],
    ["customer,name\n012,\n", '[{"name":null,"n":5}]'],
  ])("groups by a column of the joined side in %j", async (right, expected) => {
    const metadata = { customer: [{ name: "customer" }, { name: "name" }] };
    const nodes = [
      orders,
      customers,
      { id: "x", type: "JOIN", key: "customer", kind: "left" },
      { id: "sum", type: "AGGREGATE", by: "name", set: { n: "count(*)" } },
      { id: "port", type: "OUTPUT_PORT" },
    ];
    const result = await run(nodes, ["orders>x", "customers>x:1 customer", "x>sum", "sum>port"], {
      metadata,
      files: { ...files, "customers.csv": right },
    });
    expect(result.error ?? result.text).toContain(expected);
  });

  it("counts both sides of a join with an empty one", async () => {
    const nodes = [orders, customers, { id: "x", type: "JOIN", key: "customer" }, { id: "end", type: "TRASH" }];
    const result = await run(nodes, ["orders>x", "customers>x:1", "x>end"], {
      files: { ...files, "customers.csv": "customer,name\n" },
    });
    expect(counts(result)).toEqual([5, 0, 0]);
  });

  it("CONCAT matches columns by name, and loses no value", async () => {
    const more = { ...files, "more.csv": "amount,id,customer\n0.12345,A6,7\n" };
    const { read, error } = await run(
      [orders, reader("more", "more.csv"), { id: "x", type: "CONCAT" }, out],
      ["orders>x", "more>x:1", "x>out"],
      { files: more },
    );
    expect(error ?? read("out.csv")).toBe(`${files["orders.csv"]}A6,7,0.12345\n`);
  });

  it("reads the step's input, and writes its output and other formats", async () => {
    const input = '{"body":{"items":[{"id":9007199254740993,"x":1.10},{"id":2,"x":null}]}}';
    const nodes = [
      { id: "in", type: "INPUT_PORT", field: "body.items" },
      { id: "pack", type: "PARQUET_WRITER", fileURL: "a.bin" },
      { id: "unpack", type: "PARQUET_READER", fileURL: "a.bin", phase: 1 },
      { id: "lines", type: "JSON_LINES_WRITER", fileURL: "deep/b" },
      { id: "again", type: "JSON_LINES_READER", fileURL: "./deep/b", phase: 2 },
      { id: "port", type: "OUTPUT_PORT", field: "items" },
    ];
    const { text, error } = await run(nodes, ["in>pack", "unpack>lines", "again>port"], { input });
    expect(error ?? text).toContain('"items":[{"id":9007199254740993,"x":1.10},{"id":2,"x":null}]');
  });

  it("runs the longest chain", SLOW, async () => {
    const middle = Array.from({ length: 198 }, (_, i) =>
      i % 2 ? { id: `n${i}`, type: "MAP", set: { id: "id + 1" } } : { id: `n${i}`, type: "FILTER", where: "id > 0" },
    );
    const nodes = [orders, ...middle, out];
    const { read, error } = await run(
      nodes,
      nodes.slice(1).map(({ id }, i) => `${nodes[i].id}>${id}`),
    );
    expect(error ?? idsIn(read("out.csv"))).toEqual([100, 101, 102, 103, 104]);
  });

  it("takes a file with only a header", async () => {
    const { read } = await through(
      { type: "FILTER", where: "amount > 100 AND customer LIKE '0%'" },
      { files: { "orders.csv": "id,customer,amount\n" } },
    );
    expect(read("out.csv")).toBe("id,customer,amount\n");
  });

  it("says why a column is not a number", async () => {
    const { error } = await through(
      { type: "FILTER", where: "amount > 100" },
      { files: { "orders.csv": "id,amount\n1,5\n2,n/a\n3,7\n" } },
    );
    expect(error.message).toMatch(/^At the node x: [^]*"amount" is read as text, since it holds "n\/a"/);
  });
});

describe("bad rows", () => {
  const options = {
    files: { "orders.csv": "id,amount\n1,5\nx,6\n3\n4,7\n" },
    metadata: {
      order: [
        { name: "id", type: "integer" },
        { name: "amount", type: "decimal" },
      ],
    },
  };

  it("fail, go to port 1, or are dropped and counted", async () => {
    const withPolicy = (dataPolicy) => ({ ...orders, dataPolicy });
    expect((await run([orders, out], ["orders>out order"], options)).error.message).toMatch(
      /orders.csv, line 3: .*"x"/,
    );
    const lenient = await run([withPolicy("lenient"), out], ["orders>out order"], options);
    expect(lenient.output).toMatchObject({ edges: [{ records: 2 }], rejected: { orders: 2 } });
    const controlled = await run(
      [withPolicy("controlled"), out, writer("bad")],
      ["orders>out order", "orders:1>bad"],
      options,
    );
    expect(controlled.read("bad.csv")).toMatch(/^line,error,record\n3,.*,"x,6"\n4,.*,3\n$/);
  });
});

describe("metadata", () => {
  const fields = (amount) => ({
    order: [
      { name: "id", type: "string" },
      { name: "customer", type: "integer" },
      { name: "amount", ...amount },
    ],
  });
  const declared = (metadata) =>
    run([orders, { id: "x", type: "COPY" }, { id: "port", type: "OUTPUT_PORT" }], ["orders>x", "x>port order"], {
      metadata,
    });

  it("converts on any edge, but never rounds", async () => {
    expect((await declared(fields({ type: "decimal" }))).output.records[0]).toEqual({
      id: "1",
      customer: 7,
      amount: 249.5,
    });
    expect((await declared(fields({ type: "decimal", scale: 1 }))).error.message).toMatch(/"amount" holds "1000.25"/);
    expect((await declared(fields({ type: "integer" }))).error.message).toMatch(/"amount" holds "249.50"/);
    expect((await declared(fields({ type: "date" }))).error.message).toMatch(/"amount" is DECIMAL.*declared as date/);
  });

  it("is checked in every phase before any data moves", async () => {
    const nodes = [
      { id: "first", type: "SUCCESS", message: "moved" },
      { ...orders, phase: 1 },
      { id: "x", type: "MAP", drop: "amount" },
      out,
    ];
    const { error, log } = await run(nodes, ["orders>x", "x>out order"], { metadata: fields({}) });
    expect([error.name, log]).toEqual(["MetadataMismatch", ""]);
  });
});

describe("phases and disabled nodes", () => {
  it("a failure in any phase leaves the earlier files as they were, and starts no higher phase", async () => {
    const nodes = [
      orders,
      out,
      writer("new"),
      { id: "stop", type: "FAIL", message: "No.", phase: 3 },
      { id: "late", type: "SUCCESS", message: "late", phase: 9 },
    ];
    const { error, read, folder, log } = await run(nodes, ["orders>out", "orders>new", "orders>stop"], {
      files: { ...files, "out.csv": "old" },
    });
    expect(error.message).toMatch(/At the node stop: No. Records that reached it: 5/);
    expect([read("out.csv"), log, readdirSync(folder).sort()]).toEqual([
      "old",
      "",
      ["customers.csv", "orders.csv", "out.csv"],
    ]);
  });

  it("a graph may replace the file that it reads", async () => {
    const { read } = await run(
      [orders, { id: "x", type: "FILTER", where: "id = 1" }, writer("orders2", { fileURL: "orders.csv" })],
      ["orders>x", "x>orders2"],
    );
    expect(read("orders.csv")).toBe("id,customer,amount\n1,007,249.50\n");
  });

  it("a disabled node disables all after it, and what is sent to it is discarded", async () => {
    const nodes = [
      orders,
      { id: "x", type: "COPY" },
      { id: "off", type: "SORT", by: "nothing", enabled: false },
      writer("a"),
      writer("b"),
    ];
    const result = await run(nodes, ["orders>x", "x>a", "x:1>off", "off>b"]);
    expect([counts(result), result.output.disabled, existsSync(join(result.folder, "b.csv"))]).toEqual([
      [5, 5, 5, 0],
      ["off", "b"],
      false,
    ]);
  });

  it("raising a phase raises the nodes after it that would fall below", () => {
    const nodes = [
      orders,
      { id: "x", type: "COPY", phase: 1 },
      { id: "y", type: "COPY" },
      writer("a", { phase: 2 }),
      writer("b", { phase: 9 }),
    ];
    const definition = pipelineOf([stepOf(graphOf(nodes, ["orders>x", "x>y", "y>a", "y:1>b"]))]);
    const edit = (node, phase) =>
      applyEdit(definition, { op: "setPhase", id: "graph", node, phase }, JOB_TYPES.specs).definition;
    expect(edit("x", 5).steps[0].with.nodes.map(({ phase }) => phase)).toEqual([undefined, 5, undefined, 5, 9]);
    expect(() => edit("a", 0)).toThrow(/reads from "y", which is in phase 1/);
  });
});

it.each([
  [
    [
      { ...orders, phase: 2 },
      { ...out, phase: 1 },
    ],
    ["orders>out"],
    /into "out" in the lower phase 1/,
  ],
  [[orders, out], ["order>out"], /no node "order"[^]*Did you mean "orders"/],
  [[orders, out], ["orders>out order"], /no metadata "order"/],
  [[orders, out], ["orders>out", "orders>out:1"], /no input port 1/],
  [[orders, customers, out], ["orders>out", "customers>out"], /already has an edge/],
  [[orders, customers, out], ["orders>out"], /No edge takes the records from port 0 of "customers"/],
  [[{ ...orders, dataPolicy: "controlled" }, out], ["orders>out"], /No edge takes the bad rows/],
  [[{ ...orders, dataPolicy: "controlled" }, out], ["orders:1>out"], /No edge takes the records from port 0/],
  [[orders, { id: "x", type: "PARTITION", where: ["a", "b"] }, out], ["orders>x", "x>out", "x:1>out"], /port 2 of "x"/],
  [[orders, { id: "x", type: "CONCAT" }, { id: "y", type: "COPY" }], ["orders>x", "x>y", "y>x:1"], /cycle/],
  [[{ id: "x", type: "FILTR" }], [], /Did you mean "FILTER"/],
  [[{ type: "TRASH" }], [], /"id" is missing/],
  [[{ ...orders, charset: "klingon" }, out], ["orders>out"], /charset is not known/],
  [[{ ...orders, fileURL: "${where}" }, out], ["orders>out"], /no parameter "where"/],
])("refuses on saving %j %j", (nodes, edges, message) => {
  const problems = problemsOf(pipelineOf([stepOf(graphOf(nodes, edges))]));
  expect(problems.map((problem) => `${problem.message} ${problem.remedy}`).join("\n")).toMatch(message);
});
