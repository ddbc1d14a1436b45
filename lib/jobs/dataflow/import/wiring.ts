import { quote } from "../../../base/problems.ts";
import type { Finding } from "../../../base/problems.ts";
import { linkGraph } from "../../../core/definition/record-graph.ts";
import type { GraphNode, WrittenEdge, WrittenNode } from "../../../core/definition/record-graph.ts";
import type { Parameters } from "./parameters.ts";
import type { Remarks } from "./remarks.ts";
import { settingsOf } from "./xml.ts";
import type { Element } from "./xml.ts";

// The graph as Clover runs it: without its disabled nodes, and with metadata on the edges that inherit it.

export interface CloverNode extends WrittenNode {
  settings: Record<string, string>;
  /** It has Stepyard's type and settings, and so means what they mean. */
  isOwn: boolean;
}

export const whereIs = ({ id }: WrittenNode): string => `Node ${quote(id)}`;

const EDGE_ATTRIBUTES =
  /^(id|from(Node)?|to(Node)?|metadata|(in|out)Port|router|edgeType|fastPropagate|persistedImplicitMetadata|(gui|debug)\w*)$/;
/** All their edges have one structure. */
const KEEPS_STRUCTURE =
  /^(SIMPLE_COPY|SIMPLE_GATHER|CONCATENATE|(EXT_)?FILTER|(EXT_|FAST_)?SORT|DEDUP|PARTITION|MERGE|COPY|CONCAT)$/;

export interface Wiring {
  parameters: Parameters;
  remarks: Remarks;
  /** Of the Clover that saved the graph, such as 4.02 for 4.2. */
  version?: number;
}

/** Each node comes after those that it reads from. */
export function wire(
  nodes: readonly CloverNode[],
  elements: readonly Element[],
  wiring: Wiring,
): GraphNode<CloverNode>[] {
  const { remarks } = wiring;
  const written = elements.map((element): WrittenEdge => {
    const settings = settingsOf(element);
    const { fromNode = "", toNode = "", from = fromNode, to = toNode, metadata, id = from } = settings;
    for (const name of Object.keys(settings).filter((each) => !EDGE_ATTRIBUTES.test(each)))
      remarks.decide(
        `Edge ${quote(id)}`,
        `The attribute ${name} is not converted. Check that the result does not depend on it.`,
      );
    return { from, to, metadata: metadata || undefined };
  });
  const findings: Finding[] = [];
  let edges = linkGraph({ nodes, edges: written }, findings).edges.map(({ from, fromPort, to, toPort, metadata }) => ({
    from: `${from.written.id}:${fromPort}`,
    to: `${to.written.id}:${toPort}`,
    metadata,
  })) as WrittenEdge[];
  for (const { message, remedy } of findings) remarks.decide("Edges", `${message} Its edge is left out. ${remedy}`);

  const live = nodes.filter((node) => {
    const state =
      node.isOwn && node.settings.enabled === "false"
        ? "enabled"
        : remarks.attempt(whereIs(node), () => wiring.parameters.settled(node.settings.enabled ?? "").toLowerCase());
    if (!state || /^(enabled|always|true)$/.test(state)) return true;
    if (!/^(disabled|never|false|passthrough)$/.test(state)) {
      remarks.decide(
        whereIs(node),
        `The state ${quote(state)} has no counterpart, and the node is left enabled. Decide whether it should run.`,
      );
      return true;
    }
    edges = without(node, state, edges, wiring);
    return false;
  });
  const graph = linkGraph({ nodes: live, edges });
  for (const { written: node } of graph.nodes.filter((each) => !graph.sorted.includes(each)))
    remarks.decide(whereIs(node), "It is on or after a loop of edges, and is left out. Build the loop from steps.");
  propagate(graph.sorted);
  return graph.sorted;
}

/** Clover 3 cut the edges of a disabled node. During version 4 it began to pass the records on. */
function without(
  node: CloverNode,
  state: string,
  edges: readonly WrittenEdge[],
  { remarks, version }: Wiring,
): WrittenEdge[] {
  const { passThroughInputPort = "0", passThroughOutputPort = "0" } = node.settings;
  const entering = edges.find(({ to }) => to === `${node.id}:${passThroughInputPort}`);
  const leaving = edges.find(({ from }) => from === `${node.id}:${passThroughOutputPort}`);
  const others = edges.filter(({ from, to }) => ![from, to].some((end) => end.startsWith(`${node.id}:`)));
  if (!entering || !leaving || (state === "disabled" && version !== undefined && version < 4)) {
    remarks.note(whereIs(node), "It is disabled, and is left out with its edges.");
    return others;
  }
  if (state === "disabled" && (version ?? 4) < 5)
    remarks.decide(
      whereIs(node),
      "It is disabled, and records now pass it by. Older versions of Clover stop them there. Decide which is meant.",
    );
  else remarks.note(whereIs(node), "It is disabled, so it is left out and records pass it by.");
  return [...others, { ...entering, to: leaving.to, metadata: entering.metadata ?? leaving.metadata }];
}

function propagate(sorted: readonly GraphNode<CloverNode>[]): void {
  const keepers = sorted.filter(({ written }) => KEEPS_STRUCTURE.test(written.type));
  for (const { inputs, outputs } of [...keepers, ...keepers.toReversed(), ...keepers]) {
    const edges = [...inputs, ...outputs];
    const { metadata } = edges.find((edge) => edge.metadata !== undefined) ?? {};
    for (const edge of edges) edge.metadata ??= metadata;
  }
  // A REFORMAT hands its input's metadata on only where nothing else gives any.
  for (const { written, inputs, outputs } of sorted)
    if (written.type === "REFORMAT" || KEEPS_STRUCTURE.test(written.type))
      for (const edge of outputs) edge.metadata ??= inputs[0]?.metadata;
}
