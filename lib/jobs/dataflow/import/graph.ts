import { LIMITS } from "../../../base/limits.ts";
import { quote } from "../../../base/problems.ts";
import type { WrittenEdge } from "../../../core/definition/record-graph.ts";
import { structureOf } from "./metadata.ts";
import type { Structure } from "./metadata.ts";
import { nodeOf } from "./nodes.ts";
import { notXml, readXml } from "./xml.ts";
import type { Element, Note, Remark } from "./xml.ts";

export interface Imported {
  name?: string;
  /** Null for one that the graph uses and does not define. */
  params: Record<string, string | null>;
  /** The `with` of a dataflow step. */
  graph: { nodes: unknown[]; edges: WrittenEdge[]; metadata?: Record<string, unknown> };
  remarks: Remark[];
}

const HOLDERS = ["", "Graph", "Global", "Phase", "GraphParameters", "Dictionary"];
const KNOWN = ["Node", "Edge", "Metadata", "GraphParameter", "Property"];
const FOR_SHOW = ["Note", "RichTextNote"];

/** All elements but those that only hold others, each with the number of the phase around it. */
function flattened(element: Element, phase?: number): { element: Element; phase?: number }[] {
  if (!HOLDERS.includes(element.tag)) return [{ element, phase }];
  const inner = element.tag === "Phase" ? Number(element.attributes.number ?? 0) : phase;
  return element.children.flatMap((child) => flattened(child, inner));
}

export function importXml(text: string): Imported {
  const root = readXml(text);
  const all = flattened(root);
  const named = (...tags: string[]): Element[] =>
    all.flatMap(({ element }) => (tags.includes(element.tag) ? [element] : []));
  const count = named("Node").length;
  if (count === 0) throw notXml("The file holds no node.");
  if (count > LIMITS.graphNodes) throw notXml(`The graph has ${count} nodes; the limit is ${LIMITS.graphNodes}.`);

  const remarks: Remark[] = [];
  const noteOn = ({ tag, attributes: { id, name, fileURL } }: Element): Note => {
    const label = id ?? name ?? fileURL;
    return (message, isLoss = true) =>
      void remarks.push({ where: label ? `${tag} ${quote(label)}` : tag, message, isLoss });
  };
  for (const { element } of all) {
    if (element.tag === "Connection")
      noteOn(element)("Grant the island a connection of this name. Its address and login are left out.", false);
    else if (element.tag === "GraphParameterFile")
      noteOn(element)("The file is not read. Give its parameters their values.", false);
    else if (!KNOWN.includes(element.tag))
      noteOn(element)("This element is left out.", !FOR_SHOW.includes(element.tag));
  }

  const structures = new Map<string | undefined, Structure>();
  for (const element of named("Metadata")) {
    const structure = structureOf(element, noteOn(element));
    if (structure) structures.set(element.attributes.id ?? element.attributes.name ?? "", structure);
  }
  const defined = new Set(named("Metadata").map(({ attributes }) => attributes.id));
  const edges = named("Edge").map(
    ({ attributes: { fromNode = "", toNode = "", from = fromNode, to = toNode, metadata } }) => ({
      from,
      to,
      metadata: metadata && (structures.has(metadata) || !defined.has(metadata)) ? metadata : undefined,
    }),
  );
  const nodes = all.flatMap(({ element, phase }) => {
    if (element.tag !== "Node") return [];
    const { id } = element.attributes;
    const { metadata } = edges.find(({ from, to }) => [from, to].some((end) => end === id || end === `${id}:0`)) ?? {};
    return [nodeOf(element, phase, structures.get(metadata), noteOn(element))];
  });

  const values = new Map<string, string | null>();
  for (const element of named("GraphParameter", "Property")) {
    const { name, value, secure } = element.attributes;
    if (name === undefined || secure === "true") noteOn(element)("Its value is left out.", false);
    else
      values.set(name, value ?? element.children.find(({ attributes }) => attributes.name === "value")?.text ?? null);
  }
  for (const [, name = ""] of JSON.stringify([nodes, ...values.values()]).matchAll(/\$\{(\w+)\}/g))
    if (!values.has(name)) values.set(name, null);

  const metadata = Object.fromEntries([...structures].map(([id = "", { fields }]) => [id, fields]));
  return {
    name: root.children.find(({ tag }) => tag === "Graph")?.attributes.name,
    params: Object.fromEntries(values),
    graph: { nodes, edges, metadata: structures.size > 0 ? metadata : undefined },
    remarks,
  };
}
