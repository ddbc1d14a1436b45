import type { WrittenEdge } from "../../../core/definition/record-graph.ts";
import type { Field } from "../../../records/schema.ts";
import type { Structure } from "./metadata.ts";

export type Settings = Record<string, unknown>;

/** The records at one output port of the new graph. */
export interface Stream {
  node: string;
  port?: number;
  /** What Clover's graph says that they are. */
  structure?: Structure;
  /** What the edge that takes them must declare. */
  declared?: { name: string; fields: Field[] };
}

/** The new graph. One of Clover's nodes may become several. */
export class Builder {
  readonly nodes: Settings[] = [];
  readonly edges: WrittenEdge[] = [];
  readonly metadata = new Map<string, Field[]>();
  private readonly ids: Set<string>;

  constructor(reserved: readonly string[]) {
    this.ids = new Set(reserved);
  }

  /** For a node that Clover's graph does not have. */
  newId(wanted: string): string {
    const stem = wanted.slice(-60).replace(/^[^A-Za-z_]/, "_");
    let id = stem;
    for (let n = 2; this.ids.has(id); n++) id = `${stem}${n}`;
    this.ids.add(id);
    return id;
  }

  /** `inputs` are by port. */
  add(node: Settings & { id: string }, inputs: readonly (Stream | undefined)[]): Stream {
    this.nodes.push(node);
    for (const [port, input] of inputs.entries())
      if (input)
        this.edges.push({
          from: `${input.node}:${input.port ?? 0}`,
          to: `${node.id}:${port}`,
          metadata: this.nameOf(input),
        });
    return { node: node.id };
  }

  /** Gives a function that removes all that is added from now on. */
  mark(): () => void {
    const lengths = [this.nodes.length, this.edges.length] as const;
    return () => void ([this.nodes.length, this.edges.length] = lengths);
  }

  /** A flat file and a table need different declarations of one structure. */
  private nameOf({ declared }: Stream): string | undefined {
    if (!declared) return undefined;
    const isTaken = (name: string): boolean =>
      JSON.stringify(this.metadata.get(name) ?? declared.fields) !== JSON.stringify(declared.fields);
    let { name } = declared;
    for (let n = 2; isTaken(name); n++) name = `${declared.name}_${n}`;
    this.metadata.set(name, declared.fields);
    return name;
  }
}
