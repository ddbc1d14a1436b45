import * as z from "zod";
import { quote, suggest } from "../../base/problems.ts";
import type { GraphNode, WrittenNode } from "../../core/definition/record-graph.ts";
import { isRecord } from "../../core/definition/shape.ts";
import type { NodeType } from "./node-type.ts";

/** Readers come first, and then the nodes in which records end. */
function rank({ ports: { inputs, outputs } }: NodeType): number {
  return inputs === 0 ? 0 : outputs === 0 ? 1 : 2;
}

/** The types that a graph's nodes may have. */
export class NodeRegistry {
  /** Of a node of any type. */
  readonly schema: z.ZodType<WrittenNode>;
  private readonly byName: ReadonlyMap<string, NodeType>;

  constructor(types: readonly NodeType[]) {
    const sorted = types.toSorted((a, b) => rank(a) - rank(b) || (a.type < b.type ? -1 : 1));
    const known = sorted.map(({ type }) => type);
    this.byName = new Map(sorted.map((each) => [each.type, each]));
    this.schema = z.discriminatedUnion("type", sorted.map(({ schema }) => schema) as [z.ZodObject], {
      error: ({ input }) => {
        const type = isRecord(input) ? input.type : null;
        if (type === null) return undefined;
        return typeof type === "string"
          ? `Unknown type of node ${quote(type)}.\n${suggest(type, known)}`
          : `The node has no type.\nAdd \`type\`, one of: ${known.join(", ")}.`;
      },
    }) as unknown as z.ZodType<WrittenNode>;
  }

  find(type: string): NodeType | undefined {
    return this.byName.get(type);
  }

  /** For a node that the schema has taken. */
  of({ written }: Pick<GraphNode, "written">): NodeType {
    const type = this.find(written.type);
    if (!type) throw new Error(`There is no type of node ${written.type}.`);
    return type;
  }
}
