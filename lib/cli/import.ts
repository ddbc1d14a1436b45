import { dirname, parse, relative, resolve } from "node:path";
import { Document, isMap, visit } from "yaml";
import { LIMITS } from "../base/limits.ts";
import { InvalidInput, quote } from "../base/problems.ts";
import { readPipeline } from "../core/definition/read.ts";
import { inFile } from "../core/definition/source-file.ts";
import { tooLarge } from "../core/definition/source.ts";
import { importXml } from "../jobs/dataflow/import/graph.ts";
import { Project } from "../jobs/dataflow/import/project.ts";
import type { Remark } from "../jobs/dataflow/import/remarks.ts";
import { textOf } from "../jobs/dataflow/import/xml.ts";
import { readBytes } from "../local/files.ts";
import { JOB_TYPES } from "../workers/built-in.ts";
import { complain, EXIT, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

export interface ImportOptions {
  name?: string;
  island: string;
  json?: boolean;
}

/** Prints the pipeline even if it leaves points to decide, and then exits with 1. */
export async function importGraph(file: string, options: ImportOptions): Promise<ExitStatus> {
  const project = new Project(file);
  const { name, params, graph, remarks } = await inFile(file, async () => {
    const bytes = await readBytes(file, LIMITS.definitionBytes);
    if (bytes.length > LIMITS.definitionBytes) throw tooLarge(LIMITS.definitionBytes);
    return importXml(textOf(bytes), project);
  });
  const written = {
    name:
      options.name ??
      ((name ?? parse(file).name)
        .replace(/[^\w-]+/g, "-")
        .replace(/^[^A-Za-z]+/, "")
        .slice(0, 64) ||
        "graph"),
    island: options.island,
    params: Object.keys(params).length > 0 ? params : undefined,
    steps: [{ id: "graph", type: "dataflow", with: graph }],
  };
  const definition: unknown = JSON.parse(JSON.stringify(written));
  // Until its points are decided, a graph's other faults mostly follow from them.
  const all = [...remarks, ...(graph.decide ? [] : faultsOf(definition))];
  if (project.root !== dirname(resolve(file))) {
    const message = `Its paths start at the project's folder, ${quote(relative(".", project.root) || ".")}. Save the pipeline there.`;
    all.push({ where: "Graph", message, isLoss: false });
  }
  for (const { where, message, isLoss } of all)
    complain(`${file}  ${isLoss ? "to decide" : "note"}  ${where}: ${message}`);
  if (options.json) printJson({ definition, remarks: all });
  else say(asYaml(definition));
  return all.some(({ isLoss }) => isLoss) ? EXIT.failed : EXIT.ok;
}

function faultsOf(definition: unknown): Remark[] {
  try {
    readPipeline({ value: definition }, JOB_TYPES.specs);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return error.problems.map(({ path, message, remedy }) => ({
      where: path,
      message: `${message} ${remedy}`,
      isLoss: true,
    }));
  }
}

/** Each edge and each field takes one line, and a delimiter is shown by its escapes. */
function asYaml(definition: unknown): string {
  const document = new Document(definition);
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && /^[\s\p{Cc}]+$/u.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
    Seq(_, { items }) {
      for (const item of items) if (isMap(item) && !item.has("id")) item.flow = true;
    },
  });
  return document.toString({ lineWidth: 120 }).trimEnd();
}
