import { readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { compress } from "compress-utils/zstd";
import { describe, expect, test } from "vitest";
import { appendingGraph, onStandIn } from "../../support/commits.ts";
import { copied, httpJob, json, serving, servingInTurn } from "../../support/http.ts";
import { SLOW } from "../../support/suites.ts";
import { shown, unzipped, workbookOf, zipOf } from "../files/excel/workbooks.ts";

const CSV = "id,price\n007,1.10\n";
const LINE = '{"id":"007","price":1.10}';
const typed = (type, body, more = {}) => ({ headers: { "content-type": type, ...more }, body });
const zstd = async (text) => Buffer.from(await compress(Buffer.from(text)));
const WORKBOOK = await workbookOf([
  ["id", "price"],
  ["007", shown(1.1, "0.00")],
]);
const PARTS = { "[Content_Types].xml": "<Types/>", ...(await unzipped(WORKBOOK)).parts };

describe("a file", () => {
  test.for([
    ["its path", "/a.csv?v=1", {}, typed("application/octet-stream", CSV)],
    ["its path, though it is labelled HTML", "/a.csv", {}, typed("text/html", CSV)],
    ["its type", "/export.php", {}, typed("text/csv; charset=utf-8", CSV)],
    [
      "its file name",
      "/x",
      {},
      typed("text/plain", LINE, { "content-disposition": 'attachment; filename="a b.jsonl"' }),
    ],
    ["its format", "/a.csv", { format: "jsonl" }, typed("application/json", LINE)],
    ["its look", "/x", {}, typed("text/plain", `\ufeff[${LINE}]`)],
    ["a gzip encoding", "/a.csv.gz", {}, typed("text/csv", gzipSync(CSV), { "content-encoding": "gzip" })],
    ["a Brotli encoding", "/a.csv", {}, typed("text/csv", brotliCompressSync(CSV), { "content-encoding": "br" })],
    ["records in gzip", "/a.json.gz", { records: "a" }, typed("application/gzip", gzipSync(`{"a":[${LINE}]}`))],
    [
      "options",
      "/a.csv",
      { charset: "utf-16le", dataPolicy: "lenient", fieldDelimiter: "~" },
      { body: Buffer.from("id~price\n007~1.10\n1~2~3\n", "utf16le") },
    ],
  ])("is read by %s", async ([, path, options, reply]) => {
    const { url } = await servingInTurn(reply);
    const { error, lines } = await copied({ url: url + path, ...options });
    expect(error ?? lines).toEqual([LINE]);
  });

  test.for([
    ["/a.csv.gz", () => gzipSync(CSV)],
    ["/a.csv.zst", () => zstd(CSV)],
    ["/a.csv.zstd", () => zstd(CSV)],
    ["/x", () => zipOf({ "a.csv": CSV })],
    ["/a.zip", () => zipOf({ "a.csv": CSV, "README.txt": "Hello" }), { inZip: "*.csv" }],
    ["/a.json.zst", () => zstd(`{"a":[${LINE}]}`), { records: "a" }],
    ["/b.zip", () => zipOf({ "a.json": `{"a":[${LINE}]}`, "b.txt": "" }), { records: "a", inZip: "*.json" }],
    ["/a.xlsx", () => WORKBOOK],
    ["/a.xlsx.gz", () => gzipSync(WORKBOOK)],
    ["/download", () => zipOf(PARTS)],
  ])("at %s is unpacked", async ([path, body, options]) => {
    const { url } = await servingInTurn({ body: await body() });
    const { error, lines } = await copied({ url: url + path, ...options });
    expect(error ?? lines).toEqual([LINE]);
  });

  test("of Parquet is known by its bytes", async () => {
    const { folder } = await httpJob("sql", { query: "SELECT '007' AS id, 1.10 AS price", to: "a.parquet" });
    const { url } = await servingInTurn({ body: readFileSync(join(folder, "a.parquet")) });
    expect((await copied({ url })).lines).toEqual([LINE]);
  });

  test.for([
    ["/a.csv", typed("text/html", "<html>\n<body>Sign in</body>\n</html>"), /login page/],
    ["/a.csv", typed("text/html", "<div>\nSign in\n</div>"), /login page/],
    ["/a.csv", json({ reason: "expired" }), /JSON message/],
    ["/a.jsonl", json({ error: "expired" }), /JSON message/],
    ["/a.jsonl", json({ message: "expired" }), /JSON message/],
    ["/a.csv", { status: 202, body: "Working\n" }, /not the whole/],
    ["/a.csv", { status: 206, body: CSV }, /not the whole/],
    ["/a.csv", typed("text/plain", "Invalid API key"), /one line of text/],
    ["/a.csv", { body: "Rate limit exceeded, try later\n" }, /one line of text/],
    ["/a.csv.gz", { body: gzipSync(CSV).subarray(0, 20) }, /broken gzip/],
    ["/x", typed("text/plain", "Unauthorized"), /Set `format`/],
    ["/a.csv", { body: `${CSV}1,2\n1,2,3\n` }, /a\.csv, line 4/],
  ])("at %s is refused: %#", async ([path, reply, message]) => {
    const { url } = await servingInTurn(reply);
    expect((await copied({ url: url + path })).error?.message).toMatch(message);
  });

  test.for(["length", "chunks", "gzip"])("that is cut short, going by its %s, fails", SLOW, async (sign) => {
    const { url } = await serving((_, response) => {
      if (sign === "gzip") return typed("text/csv", gzipSync(CSV).subarray(0, -8), { "content-encoding": "gzip" });
      response.writeHead(200, sign === "length" ? { "content-length": 99 } : {}).write(CSV, () => response.destroy());
    });
    expect((await copied({ url: `${url}/a.csv` })).error?.message).toMatch(/cut short/);
  });

  test("is downloaded once by a job that starts again", async () => {
    const { url, calls } = await servingInTurn({ body: `id,n\n${"1,22222222\n".repeat(400_000)}1,x\n` });
    const { output, log } = await httpJob("sync", { from: { url: `${url}/a.csv` }, to: "out.parquet" });
    expect([output.rowCount, calls.length]).toEqual([400_001, 1]);
    expect(log).toContain("Starting again");
  });
});

describe("pages that are flat files", () => {
  const OVERLAPPING = ["id,p\n1,a\n2,b\n", "id,p\n2,b\n3,c\n3,c\n"];
  const fields = [
    { name: "id", type: "integer" },
    { name: "p", type: "string" },
  ];

  test.for([
    [["id,p\n1,1.5\n", gzipSync("p,id\n1.10,007\n"), "id,p\n", ""], {}, /^id,p\n1,1.5\n007,1.10\n$/],
    [["id,p\n1,a\n", "2,b\n3,c\n"], {}, /^Page 2 .* has none of the columns/],
    [OVERLAPPING, {}, /^A record of page 2 .* was also on the page before/],
    [OVERLAPPING, { fileColumn: "f" }, /^A record of page 2 /],
    [OVERLAPPING, { overlap: "drop" }, /^id,p\n1,a\n2,b\n3,c\n3,c\n$/],
    [OVERLAPPING, { overlap: "drop", fields, dataPolicy: "lenient" }, /^id,p\n1,a\n2,b\n3,c\n3,c\n$/],
    [OVERLAPPING, { overlap: "keep" }, /^id,p\n1,a\n2,b\n2,b\n3,c\n3,c\n$/],
    [["n,p\n1,a\n", "n,p\n1,a\n2,b\n"], {}, /^n,p\n1,a\n1,a\n2,b\n$/],
  ])("are joined: %#", async ([pages, options, expected]) => {
    const { url } = await serving(({ count }) =>
      typed("text/csv", pages[count - 1], count < pages.length && { link: `<?p=${count + 1}>; rel="next"` }),
    );
    const { error, read } = await httpJob("sync", { from: { url, ...options }, to: "out.csv" });
    expect(error?.message ?? read("out.csv")).toMatch(expected);
  });
});

test.for([
  ["id\n1\n2\n", "OK"],
  ["id\n1\n3\n", "PartlyCommitted"],
])("a retry that fetches %j for its other targets is %s", SLOW, async ([body, outcome]) => {
  const connections = { a: { duckdb: "s3://lake/a.duckdb" }, b: { duckdb: "s3://lake/b.duckdb" } };
  const { attempts } = await onStandIn({ connections }, { refused: "a.duckdb" });
  const { url } = await servingInTurn({ body: "id\n1\n2\n" }, { body });
  const graph = appendingGraph("t", "a", "b");
  graph.nodes[0] = { id: "read", type: "HTTP_READER", url, format: "csv" };
  expect(await attempts("dataflow", graph)).toEqual(["WriteError", outcome]);
});

describe("every data job reads a URL", () => {
  const api = async () => {
    const { url, calls } = await servingInTurn(json('{"items":[{"id":1,"p":1.10},{"id":2,"p":"x"}]}'));
    return { source: { url, records: "items" }, calls };
  };
  const fields = [
    { name: "id", type: "integer" },
    { name: "p", type: "decimal" },
  ];

  test("quality counts a record that cannot be read", async () => {
    const { source, calls } = await api();
    const { output } = await httpJob("quality", { from: { ...source, fields }, checks: [{ type: "wellFormed" }] });
    expect([output.outcome, output.checks[0].failed, calls.length]).toEqual(["KO", 1, 1]);
  });

  test("matching", async () => {
    const files = { "a.csv": "id,p\n1,1.1\n2,y\n" };
    const { output } = await httpJob("matching", { left: (await api()).source, right: "a.csv", key: "id" }, { files });
    expect(output).toMatchObject({ matched: 1, differing: 1 });
  });

  test("mask hashes it as it does the same file", async () => {
    const body = "id,n\n1.234,5\n007,6\n";
    const [{ url }, more] = [
      await servingInTurn({ body }),
      { files: { "a.csv": body }, secrets: { HASH_KEY: "k" }, grants: { secrets: { k: "0123456789abcdef" } } },
    ];
    const masked = async (from) =>
      (await httpJob("mask", { from, to: "o.csv", rules: [{ column: ["id", "n"], type: "hash" }] }, more)).read(
        "o.csv",
      );
    expect(await masked({ url: `${url}/a.csv` })).toBe(await masked("a.csv"));
  });

  test("sql", async () => {
    const { output } = await httpJob("sql", {
      tables: { t: (await api()).source },
      query: "SELECT sum(id) AS n FROM t",
    });
    expect(output.rows).toEqual([{ n: 3 }]);
  });

  test("a record graph, with the bad records on port 1", async () => {
    const { source, calls } = await api();
    const { error, read } = await httpJob("dataflow", {
      metadata: { item: fields },
      nodes: [
        { id: "api", type: "HTTP_READER", ...source, dataPolicy: "controlled" },
        { id: "good", type: "FLAT_FILE_WRITER", fileURL: "good.csv" },
        { id: "bad", type: "FLAT_FILE_WRITER", fileURL: "bad.csv" },
      ],
      edges: [
        { from: "api:0", to: "good", metadata: "item" },
        { from: "api:1", to: "bad" },
      ],
    });
    expect([error ?? read("good.csv"), calls.length]).toEqual(["id,p\n1,1.10\n", 1]);
    expect(read("bad.csv")).toMatch(/^2,/m);
  });
});
