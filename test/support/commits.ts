import { Files } from "../../lib/aws/files.ts";
import { loopbackOptions } from "../../lib/local/aws/transport.ts";
import { standInS3 } from "./s3.ts";
import { benchWith } from "./tables.ts";

/** Reads `in.csv`, appends it to the table on each connection, and writes it to `out.csv`. */
export function appendingGraph(table, ...connections) {
  const writers = [
    ...connections.map((connection) => ({ id: connection, type: "DB_WRITER", connection, table })),
    { id: "file", type: "FLAT_FILE_WRITER", fileURL: "s3://lake/out.csv" },
  ];
  return {
    nodes: [
      { id: "read", type: "FLAT_FILE_READER", fileURL: "s3://lake/in.csv" },
      { id: "copy", type: "COPY" },
      ...writers,
    ],
    edges: [{ from: "read", to: "copy" }, ...writers.map(({ id }, i) => ({ from: `copy:${i}`, to: id }))],
  };
}

/** Jobs on a stand-in for S3. The first write of the object `refused` fails, and that of `unanswered` only seems to. */
export async function onStandIn(grants, { refused, unanswered } = {}) {
  const disturb = ({ operation, name }) => {
    if (operation !== "Complete" || name !== `real/${refused}`) return undefined;
    refused = undefined;
    return { status: 403, code: "AccessDenied" };
  };
  const s3 = await standInS3({ "real/in.csv": "id\n1\n2\n" }, { disturb });
  const real = new Files(loopbackOptions("eu-west-1", s3.endpoint));
  const stage = async (name, ...rest) => {
    const staged = await real.stage(name, ...rest);
    if (name.Key !== unanswered) return staged;
    unanswered = undefined;
    return { ...staged, commit: () => staged.commit().then(() => Promise.reject(new Error("socket hang up"))) };
  };
  const notes = new Map();
  const aws = {
    files: { download: real.download.bind(real), stage },
    secrets: { read: async (id) => grants.secrets[id] },
    objects: {
      put: async (key, text) => void notes.set(key, text),
      get: async (key) => notes.get(key) ?? Promise.reject(Object.assign(new Error(key), { name: "AccessDenied" })),
    },
  };
  const { job } = benchWith({ ...grants, hasLocalFiles: false, buckets: { lake: "s3://real" }, aws });
  const count = async (from) => (await job("sql", { tables: { held: from }, query: "FROM held" })).output?.rowCount;
  return {
    s3,
    job,
    notes,
    /** The outcomes of an attempt and its retry, with `meanwhile` between them. */
    async attempts(type, settings, meanwhile?) {
      const outcomes = [];
      for (const isRetry of [false, true]) {
        if (isRetry) await meanwhile?.();
        outcomes.push((await job(type, settings, { journal: { key: "work", isRetry } })).error?.name ?? "OK");
      }
      return outcomes;
    },
    /** The records in the table on each connection, and in `out.csv`. */
    counts: (table, ...connections) =>
      Promise.all([...connections.map((connection) => count({ connection, table })), count("s3://lake/out.csv")]),
  };
}
