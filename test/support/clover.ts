import { join } from "node:path";
import { importXml } from "../../lib/jobs/dataflow/import/graph.ts";
import { Project } from "../../lib/jobs/dataflow/import/project.ts";
import { folderWith } from "./pipelines.ts";
import { runJob } from "./records.ts";

// Writes graphs as Clover's editor saves them.

const escaped = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
const attributes = (all) =>
  Object.entries(all)
    .map(([name, value]) => `${name}="${escaped(value)}"`)
    .join(" ");

/** A field is "name type", or its attributes. */
export function record(fields, more = {}) {
  const all = fields.map((field) => {
    const [name, type = "string"] = typeof field === "string" ? field.split(" ") : [];
    return `<Field ${attributes(name ? { name, type } : field)}/>`;
  });
  return `<Record ${attributes({ type: "delimited", fieldDelimiter: ";", recordDelimiter: "\\n", ...more })}>${all.join("")}</Record>`;
}

export const metadata = (id, fields, more?) => `<Metadata id="${id}">${record(fields, more)}</Metadata>`;

export const node = (id, type, more = {}) => ({ id, type, ...more });
export const reader = (id = "in", more?) => node(id, "DATA_READER", { fileURL: `${id}.csv`, ...more });
export const writer = (id = "out", more?) => node(id, "DATA_WRITER", { fileURL: `${id}.csv`, ...more });
export const ctl = (body, name = "transform") => `//#CTL2\nfunction integer ${name}() {\n${body}\nreturn ALL;\n}`;

/** Edges are written as "a>b:1", perhaps followed by a space and a name of metadata. */
export function graph(global, nodes, edges, more = {}) {
  const phases = nodes.map(({ phase = 0, ...each }) => `<Phase number="${phase}"><Node ${attributes(each)}/></Phase>`);
  const links = edges.map((edge) => {
    const [fromNode, toNode, name = ""] = edge.split(/[> ]/);
    return `<Edge ${attributes({ fromNode, toNode, metadata: name })}/>`;
  });
  return `<Graph ${attributes(more)}><Global>${global}</Global>${phases.join("")}<Phase number="0">${links.join("")}</Phase></Graph>`;
}

/** From `in.csv` through one node to `out.csv`. `outFields` are by default the same. */
export const through = (fields, middle, outFields = fields) =>
  graph(
    metadata("M", fields) + metadata("O", outFields),
    [reader(), { id: "x", ...middle }, writer()],
    ["in>x M", "x>out O"],
  );

export function imported(xml, files = {}) {
  const folder = folderWith(files);
  const result = importXml(xml, new Project(join(folder, "graph.grf")));
  return { ...JSON.parse(JSON.stringify(result)), folder, points: result.graph.decide?.join("\n") };
}

/** Throws if the import leaves a point to decide. */
export function run(xml, files, more = {}) {
  const { graph: settings, params, folder, points } = imported(xml, files);
  if (points) throw new Error(points);
  return runJob("dataflow", settings, { folder, params, ...more });
}

/** What `out.csv` holds after a run, or else why the run failed. */
export async function outputOf(xml, files, more?) {
  const { error, read } = await run(xml, typeof files === "string" ? { "in.csv": files } : files, more);
  return error?.message ?? read("out.csv");
}
