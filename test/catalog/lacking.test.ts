import { expect, test } from "vitest";
import { formatPath } from "../../lib/base/problems.ts";
import { lackingInPipeline } from "../../lib/catalog/lacking.ts";
import { examinedText, pipelineOf } from "../support/pipelines.ts";

const held = { database: ["db"], server: ["bank"], bucket: ["lake"], pool: ["few"], function: ["fn"], secret: ["key"] };
const lacks = (step, island = "test") =>
  lackingInPipeline(examinedText(JSON.stringify(pipelineOf([{ id: "a", ...step }]))).pipeline, {
    environment: "prod",
    islands: { [island]: held },
  }).map(({ path }) => formatPath(path.slice(2)));

const sync = (from, to) => ({ type: "sync", with: { from, to, mode: "replace" } });
const script = (settings, more = {}) => ({ type: "shell", with: { script: "true", ...settings }, ...more });
const graph = (fileURL, connection) => ({
  type: "dataflow",
  with: {
    nodes: [
      { id: "r", type: "FLAT_FILE_READER", fileURL },
      { id: "w", type: "DB_WRITER", connection, table: "t" },
    ],
    edges: [{ from: "r:0", to: "w:0" }],
  },
});

test.for([
  [sync("sftp://bank/a.csv", "s3://lake/a.csv"), []],
  [sync("sftp://db/a.csv", { connection: "bank", table: "t" }), ["with.from", "with.to.connection"]],
  [sync({ file: "S3://pond/a.csv" }, "out/a.csv"), ["with.from"]],
  [{ ...sync("s3://${b}/a.csv", "s3://pond/${b}.csv"), params: { b: "x" } }, ["with.to"]],
  [{ ...sync("s3://pond/a.csv", "a.csv"), enabled: false }, []],
  [script({ inputs: { a: "s3://pond/a" }, outputs: { b: "s3://lake/b" } }), ["with.inputs.a"]],
  [script({ connections: { DB: "other" } }), ["with.connections.DB"]],
  [script({}, { pool: "many", secrets: { A: "key", B: "lost" } }), ["secrets.B", "pool"]],
  [{ type: "lambda", with: { function: "other" } }, ["with.function"]],
  [{ type: "sql", with: { query: "select 1", tables: { t: "s3://pond/t.csv" } } }, ["with.tables.t"]],
  [graph("s3://pond/a.csv", "other"), ["with.nodes[0].fileURL", "with.nodes[1].connection"]],
])("what the island lacks is found where the step names it (%#)", ([step, paths]) => {
  expect(lacks(step)).toEqual(paths);
  expect(lacks(step, "another")).toEqual([]);
});
