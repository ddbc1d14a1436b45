import { describe, expect, it } from "vitest";
import {
  ctl,
  graph,
  imported,
  metadata,
  node,
  outputOf,
  reader,
  run,
  through,
  writer,
} from "../../../support/clover.ts";

const KV = ["k", "v integer"];
const lines = (text) =>
  text
    .split(" ")
    .map((line) => `${line}\n`)
    .join("");

it.each([
  [{ type: "DEDUP" }, "a;1 b;2 c;3", "a;1"],
  [{ type: "DEDUP", keep: "Last", noDupRecord: 2 }, "a;1 b;2 c;3", "b;2 c;3"],
  [{ type: "DEDUP", dedupKey: "k(i)" }, "a;1 a;2 b;3 a;4", "a;1 b;3 a;4"],
  [{ type: "DEDUP", dedupKey: "k", sorted: false }, "a;1 a;2 b;3 a;4", "a;1 b;3"],
  [{ type: "DEDUP", dedupKey: "k", equalNULL: false }, ";1 ;2 a;3 a;4", ";1 ;2 a;3"],
  [{ type: "EXT_SORT", sortKey: "k(a);v(d)" }, "b;1 a; ;5 a;2 B;0", ";5 B;0 a;2 a; b;1"],
  [{ type: "FAST_SORT", sortKey: "k" }, "9;1 10;2", "10;2 9;1"],
  [{ type: "EXT_SORT", sortKey: "v", sortOrder: "D" }, "a;9 b;10", "b;10 a;9"],
])("follows Clover in %j", async (middle, input, output) => {
  expect(await outputOf(through(KV, middle), lines(input))).toBe(lines(output));
});

describe("AGGREGATE", () => {
  const summing = (more) =>
    through(KV, { type: "AGGREGATE", aggregateKey: "k", mapping: "$k:=$k;$v:=sum($v);", ...more });

  it.each([
    [{}, "b;1 b;2 a;3", "b;3 a;3"],
    [{ sorted: false }, ";1 a;2 ;3 a;4", ";1 a;6 ;3"],
    [{ sorted: false, equalNULL: true }, ";1 a;2 ;3", ";4 a;2"],
    [{ mapping: "$v:=countunique($v)", aggregateKey: "" }, "a;1 b;1 c;", ";2"],
    [{ mapping: "$k:=last($k);$v:=firstnonnull($v)", aggregateKey: "" }, "a; b;1 ;2", ";1"],
  ])("groups with %j", async (more, input, output) => {
    expect(await outputOf(summing(more), lines(input))).toBe(lines(output));
  });

  it("gives no record for none", async () => {
    expect(await outputOf(summing({ aggregateKey: "", mapping: "$v:=count()" }), "")).toBe("");
  });

  it("fails where a sum would wrap around", async () => {
    expect(await outputOf(summing({}), lines("a;2000000000 a;2000000000"))).toMatch(/out of range/);
  });

  it("fails on input that should be sorted and is not", async () => {
    expect(await outputOf(summing({}), lines("a;1 b;2 a;3"))).toMatch(/not sorted/);
  });
});

describe("joins", () => {
  const global = metadata("M", KV) + metadata("S", ["k", "v"]) + metadata("O", ["k", "v integer", "other", "city"]);
  const transform = ctl("$out.0.* = $in.0.*; $out.0.other = $in.1.k; $out.0.city = $in.1.v;");
  const files = { "in.csv": lines(";0 a;1 b;2"), "slave.csv": lines(";None a;Old a;New c;Far") };
  const joining = (type, more, nodes = [], edges = []) =>
    graph(
      global,
      [reader(), reader("slave"), node("x", type, { joinKey: "$k", transform, ...more }), writer(), ...nodes],
      ["in>x M", "slave>x:1 S", "x>out O", ...edges],
    );

  it.each([
    ["EXT_HASH_JOIN", { joinKey: "$k=$k" }, "a;1;a;Old"],
    ["EXT_HASH_JOIN", { slaveDuplicates: true }, "a;1;a;Old a;1;a;New"],
    ["EXT_HASH_JOIN", { joinType: "leftOuter" }, ";0;; a;1;a;Old b;2;;"],
    ["EXT_HASH_JOIN", { joinType: "fullOuter" }, ";0;; a;1;a;Old b;2;; ;;;None ;;c;Far"],
    ["EXT_MERGE_JOIN", { joinKey: "$k(a)#$k(a)" }, "a;1;a;Old a;1;a;New"],
    ["EXT_MERGE_JOIN", { slaveDuplicates: false }, "a;1;a;New"],
  ])("%s %j", async (type, more, output) => {
    expect(await outputOf(joining(type, more), files)).toBe(lines(output));
  });

  it("sends masters with no match to port 1", async () => {
    const { read } = await run(joining("EXT_HASH_JOIN", {}, [writer("rest")], ["x:1>rest"]), files);
    expect([read("out.csv"), read("rest.csv")]).toEqual([lines("a;1;a;Old"), lines(";0 b;2")]);
  });

  it("leaves two old attributes that disagree to a person", () => {
    const xml = joining("EXT_MERGE_JOIN", { leftOuterJoin: true, fullOuterJoin: false });
    expect(imported(xml).points).toMatch(/fullOuterJoin/);
  });

  it("joins several slaves", async () => {
    const more = { joinKey: "$k=$k#$v=$v", transform: ctl("$out.0.other = $in.2.k; $out.0.city = $in.1.v;") };
    const xml = joining("EXT_HASH_JOIN", more, [reader("third")], ["third>x:2 M"]);
    expect(await outputOf(xml, { ...files, "third.csv": lines("z;1") })).toBe(lines(";;z;Old"));
  });
});

describe("CTL", () => {
  const IN = ["s", "n integer", "d decimal", "f number", "day date", "none"];
  const ROW = "Maße;7;1.25;0.5;1999-12-31;\n";
  const mapping = (transform, fields) => through(IN, { type: "REFORMAT", transform }, fields);
  const filtering = (condition) => through(IN, { type: "EXT_FILTER", filterExpression: `//#CTL2\n${condition}` });

  it.each([
    ["string", '$in.0.s + "\\t" + $in.0.none + $in.0.n', "Maße\tnull7"],
    ["string", 'upperCase(trim(nvl($in.0.none, " " + $0.s)))', "MASSE"],
    ["string", '$n > 5 ? "it\'s" : null', "it's"],
    ["integer", "-$in.0.n / 2 + 10 % 4 * 3", "3"],
    ["number", "$in.0.n / 2 + $in.0.f", "3.5"],
    ["number", "-$in.0.f / 0.0", "-Infinity"],
    ["number", "0.0 / 0.0", "NaN"],
    ["decimal", "$in.0.d * 1.5", "1.87"],
    ["decimal", "$in.0.n", "7.00"],
    ["date", "2026-03-01", "2026-03-01"],
  ])("assigns the %s %s", async (type, expression, output) => {
    expect(await outputOf(mapping(ctl(`$out.0.x = ${expression};`), [`x ${type}`]), ROW)).toBe(`${output}\n`);
  });

  it.each([
    [ctl("/* all */ $out.0.* = $in.0.*; // but\n$out.0.n = 1;"), "1;;Maße"],
    [ctl('$out.0.s = "a"; if ($in.0.n > 9) $out.0.s = "b"; else if ($in.0.n > 5) { $out.0.n = 2; }'), "2;;a"],
    ["function transform() { $0.s := $s + '!'; $0.n := $0.n; }\nfunction init() {}", "7;;Maße!"],
  ])("follows %j", async (code, output) => {
    expect(await outputOf(mapping(code, ["n integer", "extra", "s"]), ROW)).toBe(`${output}\n`);
  });

  it("reads a transformation from its file, and fills each port", async () => {
    const nodes = [reader(), node("x", "REFORMAT", { transformURL: "t.ctl" }), writer(), writer("second")];
    const xml = graph(metadata("M", KV) + metadata("O", ["k"]), nodes, ["in>x M", "x>out", "x:1>second O"]);
    const { read } = await run(xml, { "in.csv": "a;1\n", "t.ctl": ctl("$out.0.v = $in.0.v; $out.1.k = $in.0.k;") });
    expect([read("out.csv"), read("second.csv")]).toEqual([";1\n", "a\n"]);
  });

  it("generates constant records", async () => {
    const generator = node("in", "DATA_GENERATOR", { recordsNumber: 2, generate: ctl("$out.0.v = 5;", "generate") });
    expect(await outputOf(graph(metadata("M", KV), [generator, writer()], ["in>out M"]), {})).toBe(";5\n;5\n");
  });

  it.each([
    ["$in.0.day < 2000-01-01", true],
    ['$in.0.none != "a" and !($in.0.none == "")', true],
    ['!isnull($in.0.none) && $in.0.none > "a"', false],
    ['$in.0.s ~= "M.*" || $in.0.none > "a"', true],
    ['$in.0.s ~= "a"', false],
    ["$in.0.n - 2 - 1 == 4", true],
  ])("finds %s to be %s", async (condition, holds) => {
    expect(await outputOf(filtering(condition), ROW)).toBe(holds ? ROW : "");
  });

  it("fails where Clover does, at a NULL that is ordered", async () => {
    expect(await outputOf(filtering('$in.0.none > "a"'), ROW)).toMatch(/NULL where Clover allows none/);
  });

  it("keeps a parameter in a condition", async () => {
    const xml = filtering("$in.0.n > ${LEAST}").replace("<Global>", '$&<GraphParameter name="LEAST" value="9"/>');
    expect([await outputOf(xml, ROW), await outputOf(xml, ROW, { params: { LEAST: "6" } })]).toEqual(["", ROW]);
  });

  it.each([
    [ctl("$out.0.d = $in.0.d * 1.1;"), /applies \* to decimal and number/],
    [ctl("$out.0.d = $in.0.f;"), /type number into the decimal/],
    [ctl('$out.0.s = "`today()`";'), /backticks/],
    [ctl("$out.0.n = 010;"), /has "010"/],
    [ctl("$out.0.n = $out.0.n + 1;"), /has "\$out.0.n"/],
    [ctl("$out.0.day = today();"), /calls "today" at line 3/],
    [ctl("if ($in.0.n > 1) return SKIP;"), /has "return"/],
    [ctl(`$out.0.n = ${"(".repeat(5000)}1;`), /nested too deeply/],
    [`//#CTL2\ninteger count = 0;\n${ctl("")}`, /has "integer"/],
    ["public class T extends DataRecordTransform {}", /in Java/],
  ])("leaves to a person: %#", (code, message) => {
    expect(imported(mapping(code, IN)).points).toMatch(message);
  });
});

describe("databases", () => {
  const grants = { connections: { db: { duckdb: "a.duckdb" } } };
  const onDb = (id, type, phase, more) => node(id, type, { dbConnection: "db", phase, ...more });
  const loading = (load, sqlQuery = "SELECT name, amount FROM t ORDER BY 2 DESC", global = "") =>
    graph(
      metadata("M", KV) + global,
      [
        onDb("create", "DB_EXECUTE", 0, { url: "t.sql" }),
        reader("in", { phase: 1 }),
        onDb("load", "DB_OUTPUT_TABLE", 1, load),
        onDb("query", "DB_INPUT_TABLE", 2, { sqlQuery }),
        writer("out", { phase: 2 }),
      ],
      ["in>load M", "query>out M"],
    );
  const files = {
    "in.csv": "a;1\n",
    "t.sql": "CREATE TABLE t (name text, amount int);\nINSERT INTO t VALUES ('old', 9);",
  };

  it.each([
    { dbTable: "t" },
    { dbTable: "t", fieldMap: "$v:=amount;$k:=name" },
    { dbTable: "t", cloverFields: "v;k", dbFields: "amount;name" },
    { sqlQuery: "insert into t (amount, name) values ($v, $k)" },
    { sqlQuery: "INSERT INTO t VALUES (?, ?);" },
  ])("appends with %j", async (load) => {
    expect(await outputOf(loading(load), files, { grants })).toBe("old;9\na;1\n");
  });

  it("maps a query's columns, and pastes a parameter that is SQL", async () => {
    const xml = loading(
      { dbTable: "t" },
      "SELECT $v:=amount FROM t WHERE ${WHERE}",
      '<Property name="WHERE" value="amount = 9"/>',
    );
    expect(await outputOf(xml, files, { grants })).toBe(";9\n");
  });

  it("leaves other statements and other vendors to a person", () => {
    expect(imported(loading({ sqlQuery: "UPDATE t SET name = $k" }), files).points).toMatch(/more than an INSERT/);
    const oracle = '<Connection id="db" dbURL="jdbc:oracle:thin:@host"/>';
    expect(imported(loading({ dbTable: "t" }, undefined, oracle), files).points).toMatch(/"oracle"/);
  });
});
