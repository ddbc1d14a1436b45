import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { conditionOf } from "../../../lib/jobs/dataflow/import/ctl.ts";
import { importXml } from "../../../lib/jobs/dataflow/import/graph.ts";
import { stepyard } from "../../support/command.ts";
import { folderWith } from "../../support/pipelines.ts";
import { SLOW } from "../../support/suites.ts";

const GRAPH = readFileSync("examples/import/big-orders.xml", "utf8");

it("converts a graph into a pipeline that runs", SLOW, async () => {
  const cwd = folderWith({
    "graph.xml": `\ufeff${GRAPH.replaceAll("\n", "\r\n")}`,
    "in/orders.csv": "id,amount,day\n1,99,01/03/2026\n2,250.50,02/03/2026\n3,1000,03/03/2026\n",
  });
  const imported = await stepyard(["import", "graph.xml"], { cwd });
  expect(imported.status, imported.stderr).toBe(0);
  writeFileSync(join(cwd, "pipeline.yaml"), imported.stdout);
  const { status, stdout } = await stepyard(["run", "pipeline.yaml", "--param", "READ_DIR=in"], { cwd });
  expect(status, stdout).toBe(0);
  expect(readFileSync(join(cwd, "big-orders.csv"), "utf8")).toBe(
    "id,amount,day\n3,1000,03/03/2026\n2,250.50,02/03/2026\n",
  );
});

it("keeps a node's attributes, place and phase", () => {
  const { graph, params } = importXml(GRAPH);
  expect(graph.nodes[0]).toEqual({
    id: "FlatFileReader0",
    type: "FLAT_FILE_READER",
    phase: 0,
    guiX: 133,
    guiY: 56,
    guiName: "FlatFileReader",
    fileURL: "${READ_DIR}/orders.csv",
    charset: "UTF_8",
    dataPolicy: "strict",
    trim: "default",
    quotedStrings: false,
    quoteChar: "both",
    fieldDelimiter: ",",
    recordDelimiter: "\\n",
  });
  expect([graph.nodes.at(-1).phase, params]).toEqual([5, { READ_DIR: null, LEAST: "100" }]);
});

it("names all that it cannot convert, and exits with 1", async () => {
  const changed = GRAPH.replace("$in.0.amount", "abs($in.0.amount)")
    .replace('type="EXT_SORT"', 'type="XML_EXTRACT"')
    .replace('outputFieldNames="true"', 'append="true"')
    .replace('type="integer"', 'type="byte"')
    .replace("<Global>", '<Global><Sequence id="Sequence0"/>');
  const { status, stdout } = await stepyard(["import", "graph.xml", "--json"], {
    cwd: folderWith({ "graph.xml": changed }),
  });
  const losses = JSON.parse(stdout)
    .remarks.filter(({ isLoss }) => isLoss)
    .map(({ where, message }) => `${where} ${message}`);
  expect(status).toBe(1);
  for (const word of ["filterExpression", "XML_EXTRACT", "append", "byte", "Sequence0"])
    expect(losses.join()).toContain(word);
});

it("converts joins, aggregates and disabled nodes", () => {
  const { graph, remarks } = importXml(`<Graph><Phase number="0">
    <Node id="j" type="EXT_HASH_JOIN" joinKey="$id=$customer;" joinType="leftOuter" enabled="disabled"/>
    <Node id="a" type="AGGREGATE" aggregateKey="region" mapping="$region:=$region;$n:=count();$total:=sum($amount);"/>
    <Node id="d" type="DEDUP" dedupKey="id(a)" keep="Last"/></Phase></Graph>`);
  expect(remarks).toEqual([]);
  expect(graph.nodes).toMatchObject([
    { type: "JOIN", key: ["id"], rightKey: ["customer"], kind: "left", enabled: false },
    { by: ["region"], set: { n: "count(*)", total: 'sum("amount")' } },
    { by: ["id"], keep: "last" },
  ]);
});

it.each([
  [
    '//#CTL2\n$in.0.a >= 1.5D && !isnull($in.0.b) || $c != "it\'s"',
    `"a" >= 1.5 AND  NOT ("b" IS NULL) OR "c" IS DISTINCT FROM 'it''s'`,
  ],
  ["$a / 2 > 1", undefined],
  ["$a ~= 'x'", undefined],
])("reads the condition %j", (ctl, sql) => {
  expect(conditionOf(ctl)).toBe(sql);
});

it.each([
  ["<Graph><Node></Graph>", /not XML/],
  ["<Graph/>", /no node/],
  [`${"<Phase>".repeat(500)}${"</Phase>".repeat(500)}`, /cannot be read as XML/],
])("refuses what is no graph: %#", (text, message) => {
  expect(() => importXml(text)).toThrow(message);
});
