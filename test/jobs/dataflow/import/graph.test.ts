import { describe, expect, it } from "vitest";
import { textOf } from "../../../../lib/jobs/dataflow/import/xml.ts";
import { dataflow } from "../../../../lib/jobs/dataflow/job.ts";
import { graph, imported, metadata, node, outputOf, reader, through, writer } from "../../../support/clover.ts";

const M = metadata("M", ["k", "v integer"]);
const copying = (global, read?, write?) => graph(global, [reader("in", read), writer("out", write)], ["in>out M"]);
const parameter = (name, value, more = "") => `<GraphParameter name="${name}" value="${value}" ${more}/>`;

it.each([
  ["<Graph><Node></Graph>", /not XML/],
  ["<Graph/>", /no node/],
  [`${"<Phase>".repeat(500)}${"</Phase>".repeat(500)}`, /cannot be read as XML/],
  [graph("", [reader(), reader()], []), /Two nodes have the id/],
  [graph(M, [reader(), writer()], ["in:999999999>out M"]), /past the limit/],
])("refuses what is no graph: %#", (text, message) => {
  expect(() => imported(text)).toThrow(message);
});

it.each([
  Buffer.from('<?xml version="1.0" encoding="ISO-8859-1"?><a>é</a>', "latin1"),
  Buffer.from("\ufeff<a>é</a>", "utf16le"),
  Buffer.from("\ufeff<a>é</a>"),
])("reads XML in the encoding that it states: %#", (bytes) => {
  expect(textOf(bytes)).toMatch(/<a>é<\/a>$/);
});

it.each([
  ["a type of node", through(["k"], { type: "XML_EXTRACT" }), /no node like "XML_EXTRACT"/],
  ["an attribute", copying(M, {}, { recordsPerFile: "10" }), /attribute recordsPerFile/],
  ["an element", copying(`${M}<Novelty id="n"/>`), /Element "Novelty"/],
  ["an attribute of a field", copying(metadata("M", [{ name: "k", novelty: "1" }])), /novelty of the field "k"/],
  ["a type of field", copying(metadata("M", ["k byte"])), /type "byte"/],
  ["a default", copying(metadata("M", [{ name: "k", default: "x" }])), /default of the field "k"/],
  ["fixed lengths", copying(metadata("M", ["k"], { type: "fixed" })), /fixed length/],
  ["several delimiters", copying(metadata("M", [{ name: "a", delimiter: "," }, "b", "c"])), /different delimiters/],
  ["a locale", copying(metadata("M", ["v decimal"], { locale: "de.DE" })), /locale "de.DE"/],
  ["skipped bad rows", copying(M, { dataPolicy: "Lenient" }), /bad rows/],
  ["a missing .fmt", copying('<Metadata id="M" fileURL="m.fmt"/>'), /"m.fmt" is not in the project/],
  ["a missing .prm", copying(`${M}<GraphParameterFile fileURL="a.prm"/>`), /"a.prm" is not in the project/],
  ["a hash", through(["k"], { type: "PARTITION", partitionKey: "k" }), /Write a PARTITION/],
  ["an input port", graph(M, [reader("a"), reader(), writer()], ["a>in M", "in>out M"]), /input port 0/],
  ["a loop", graph(M, [node("a", "SIMPLE_COPY"), node("b", "SIMPLE_COPY")], ["a>b M", "b>a"]), /loop/],
  ["a plain file named .gz", copying(M, {}, { fileURL: "out.gz" }), /compressed/],
])("leaves a graph that is refused for %s", (_, xml, message) => {
  const { graph: settings } = imported(xml);
  expect(
    dataflow.schema
      .safeParse(settings)
      .error?.issues.map((issue) => issue.message)
      .join(),
  ).toMatch(message);
});

it("is still refused if the point about a node that could not be converted is only deleted", () => {
  const { graph: settings } = imported(through(["k"], { type: "DEDUP", dedupKey: "missing" }));
  expect(dataflow.schema.safeParse({ ...settings, decide: [] }).error?.message).toMatch(/UNCONVERTED/);
});

it("shows no password", () => {
  const global = `${M}<Connection id="db" dbConfig="db.cfg" password="hunter2"/>
    ${parameter("KEY", "hunter2", 'secure="true"')}${parameter("DB_PASSWORD", "hunter2")}${parameter("URL", "ftp://me:hunter2@host/a")}`;
  const nodes = [
    reader("a", { fileURL: "sftp://me:hunter2@host/a.csv" }),
    reader("b", { fileURL: "${URL}", password: "hunter2" }),
    node("c", "EMAIL_SENDER", { smtpPassword: "hunter2" }),
    node("d", "DB_EXECUTE", { dbConnection: "db", sqlQuery: "CALL login('${KEY}', '${DB_PASSWORD}')" }),
  ];
  const result = imported(graph(global, nodes, ["a>c M", "b>c:1 M"]), {
    "db.cfg": "password=hunter2\ndbURL=jdbc\\:postgresql\\://host/db?password=hunter2\n",
  });
  expect(JSON.stringify(result)).not.toContain("hunter2");
  expect(result.params).toEqual({ URL: null, KEY: null, DB_PASSWORD: null });
  expect(JSON.stringify(result.remarks)).toContain("PostgreSQL connection named db");
});

const executing = (sqlQuery, global = "") =>
  graph(global, [node("x", "DB_EXECUTE", { dbConnection: "db", sqlQuery })], []);
const using = (name, value) => executing(`CALL login('\${${name}}')`, parameter(name, value));

it.each([
  executing("CREATE USER a PASSWORD 'hunter2'"),
  executing("CREATE USER a IDENTIFIED\nBY 'hunter2'"),
  executing("SELECT dblink_connect('dbname=a password=hunter2')"),
  using("DB_PW", "hunter2"),
  using("dbPass", "hunter2"),
  using("PASSPHRASE", "hunter2"),
  using("URL", "jdbc:postgresql://host/db?password=hunter2"),
  using("URL", "s3://me:hunter2/x@host/a"),
  copying(`${M}<GraphParameterFile fileURL="ftp://me:hunter2@host/a.prm"/>`),
  graph("", [node("a", "HTTP_READER", { url: "https://me:hunter2@host/a" }), node("b", "TRASH")], ["a>b"]),
])("shows no password that is within a text: %#", (xml) => {
  expect(JSON.stringify(imported(xml))).not.toContain("hunter2");
});

it.each(["CREATE USER a PASSWORD '${DB_PW}'", "DELETE FROM a USING b WHERE a.password=b.password OR password = ''"])(
  "finds no password in %s",
  (sql) => expect(imported(executing(sql)).points).toBeUndefined(),
);

describe("parameters", () => {
  const named = (files) =>
    imported(copying(`${M}<GraphParameterFile fileURL="a.prm"/>`, { fileURL: "${DIR}/a.csv" }), files);

  it.each([
    "# old\r\nROOT : .\r\nUNUSED=1\r\n  DIR=${ROOT}/d\\u00e4\\\r\n   ta\r\n",
    `\ufeff<GraphParameters>${parameter("ROOT", ".")}<GraphParameter name="DIR"><attr name="value">\${ROOT}/däta</attr></GraphParameter></GraphParameters>`,
  ])("come from a file in either form: %#", (text) => {
    expect(named({ "a.prm": text }).params).toEqual({ ROOT: ".", DIR: "${ROOT}/däta" });
  });

  it("come from workspace.prm if nothing else defines them", () => {
    expect(named({ "a.prm": "DIR=${PROJECT}", "workspace.prm": "DIR=other\nPROJECT=." }).params).toEqual({
      DIR: "${PROJECT}",
      PROJECT: ".",
    });
  });

  it.each([
    ["DIR=${A}\nA=${DIR}", /refers to itself/],
    ["DIR=`today()`", /computed by CTL/],
    [`DIR=\${A0}\n${Array.from({ length: 40 }, (_, i) => `A${i}=\${A${i + 1}}\${A${i + 1}}`).join("\n")}`, /too long/],
  ])("are a point to decide if they have no plain value: %#", (text, message) => {
    expect(named({ "a.prm": text }).points).toMatch(message);
  });

  it("are written out where Stepyard would give them another meaning", () => {
    const global = M + parameter("FILES", "in/*.csv") + parameter("SKIP", "2") + parameter("__OUT", "x");
    const { graph: settings, params } = imported(
      copying(global, { fileURL: "${FILES}", skipRows: "${SKIP}", guiName: "${X}" }, { fileURL: "${__OUT}.csv" }),
    );
    expect([settings.nodes[0], settings.nodes.at(-1), params]).toMatchObject([
      { fileURL: "in/*.csv", skipRows: 2 },
      { fileURL: "x.csv" },
      {},
    ]);
    expect(params).toEqual({});
  });
});

describe("a disabled node", () => {
  const versioned = (enabled, guiVersion) =>
    graph(M, [reader(), node("x", "DEDUP", { enabled }), writer()], ["in>x M", "x>out"], { guiVersion });

  it.each([
    ["passThrough", "3.5.0"],
    ["disabled", "6.1.0"],
    ["never", ""],
  ])("passes records on if it is %s in the version %s", async (enabled, version) => {
    expect(await outputOf(versioned(enabled, version), "a;1\nb;2\n")).toBe("a;1\nb;2\n");
  });

  it("is a point to decide if the version does not say", () => {
    expect(imported(versioned("disabled", "")).points).toMatch(/Older versions/);
  });

  it("does not stop the other inputs of the node after it", async () => {
    const nodes = [
      node("off", "PARQUET_READER", { fileURL: "a", enabled: "disabled" }),
      reader(),
      node("x", "CONCATENATE"),
      writer(),
    ];
    expect(await outputOf(graph(M, nodes, ["off>x:0 M", "in>x:1 M", "x>out"]), "a;1\n")).toBe("a;1\n");
  });
});

it("passes fields on by position where the metadata changes", async () => {
  const nodes = [reader(), node("x", "SIMPLE_COPY"), writer("out", { outputFieldNames: true })];
  const xml = graph(metadata("M", ["a", "b"]) + metadata("O", ["b", "a"]), nodes, ["in>x M", "x>out O"]);
  expect(await outputOf(xml, "1;2\n")).toBe("b;a\n1;2\n");
});

it("reads in a later phase what an earlier one wrote", async () => {
  const nodes = [
    reader(),
    writer("mid"),
    reader("again", { fileURL: "mid.csv", phase: 1 }),
    writer("out", { phase: 1 }),
  ];
  expect(
    await outputOf(graph(M, nodes, ["in>mid M", "again>out M"]), { "in.csv": "a;1\n", "mid.csv": "old;0\n" }),
  ).toBe("a;1\n");
});
