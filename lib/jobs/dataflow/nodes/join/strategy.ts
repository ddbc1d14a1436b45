import { stat } from "node:fs/promises";
import type { GraphEdge, GraphNode } from "../../../../core/definition/record-graph.ts";
import { compressionOf } from "../../../../job-kit/files/compression.ts";
import { hasWildcard } from "../../../../job-kit/files/pattern.ts";
import type { Work } from "../../work.ts";

export interface JoinStrategy {
  /** Keeping the order of port 0 takes time, so it is done only if a result can show it. */
  showsOrder: boolean;
  /** DuckDB holds the second side in memory. That is port 1, unless it is known to be the larger. */
  isRightLarger: boolean;
  isSecondSmall: boolean;
  /** If the records go only to a node that groups them: the columns that it groups by, and does not compute with. */
  groupedBy: readonly string[];
}

const SMALL_BYTES = 32 * 1024 * 1024;

export async function strategyOf(work: Work, node: GraphNode): Promise<JoinStrategy> {
  const [left = NaN, right = NaN] = await Promise.all(node.inputs.map((edge) => bytesBefore(work, edge)));
  const isRightLarger = right > 2 * left;
  return {
    showsOrder: showsOrder(work, node),
    isRightLarger,
    isSecondSmall: (isRightLarger ? left : right) < SMALL_BYTES,
    groupedBy: groupedBy(work, node),
  };
}

function groupedBy({ types }: Work, { outputs: [edge, other] }: GraphNode): string[] {
  if (!edge || other || edge.to.phase !== edge.from.phase) return [];
  return types.of(edge.to).labels?.(edge.to.written) ?? [];
}

/** The size of the files that an edge's records come from. NaN if that says little of their number. */
async function bytesBefore({ session, types }: Work, edge: GraphEdge): Promise<number> {
  const reached = new Set([edge.from]);
  let bytes = 0;
  for (const node of reached) {
    const type = types.of(node);
    const location = type.location?.(node.written);
    if (location && "file" in location) {
      // The size of a pattern, a folder or a compressed file says little.
      const name = session.text(location.file).replace(/\/$/, "");
      const path = hasWildcard(location.file) || compressionOf(name) ? undefined : await session.files.find(name);
      bytes += path === undefined ? NaN : (await stat(path)).size;
    } else if (node.inputs.length === 0 || type.resizes) return NaN;
    for (const { from } of node.inputs) reached.add(from);
  }
  return bytes;
}

/** Whether the order of a node's records can be seen in any result. */
function showsOrder({ types }: Work, node: GraphNode): boolean {
  const reached = new Set([node]);
  for (const each of reached)
    for (const { to } of each.outputs) {
      const { order } = types.of(to);
      if (!to.enabled || order === "ignores") continue;
      if (order !== "passes on") return true;
      reached.add(to);
    }
  return false;
}
