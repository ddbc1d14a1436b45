import { quote } from "../../../base/problems.ts";
import type { GraphNode } from "../../../core/definition/record-graph.ts";
import { ident } from "../../../records/records.ts";
import type { Builder, Settings, Stream } from "./builder.ts";
import type { Structure, Surroundings } from "./metadata.ts";
import type { Parameters } from "./parameters.ts";
import { holdsPassword } from "./passwords.ts";
import { undecided } from "./remarks.ts";
import type { Remarks } from "./remarks.ts";
import { whereIs } from "./wiring.ts";
import type { CloverNode } from "./wiring.ts";
import type { Element } from "./xml.ts";

export interface Context extends Surroundings {
  remarks: Remarks;
  builder: Builder;
  /** Undefined for one that could not be read. */
  structureNamed(id: string): Structure | undefined;
  nodes: readonly CloverNode[];
  connections: readonly Element[];
  version?: number;
}

/** Gives the records of each output port. */
export type Converter = (component: Component) => (Stream | undefined)[];

const NO_EFFECT = /^(id|type|enabled|passThrough(In|Out)putPort|gui\w*|allocation)$/;

/** Clover divides the fields of a key by any of these. */
export const listOf = (text = ""): string[] =>
  text
    .split(/[;|]|:(?!=)/)
    .map((each) => each.trim())
    .filter(Boolean);

/** One of Clover's nodes, while it is converted. Each attribute that its converter does not ask for is a point to decide. */
export class Component {
  readonly node: CloverNode;
  readonly parameters: Parameters;
  /** The output ports that have an edge. */
  readonly ports: number[];
  private readonly unread: Set<string>;

  constructor(
    private readonly linked: GraphNode<CloverNode>,
    /** By port. */
    readonly inputs: readonly (Stream | undefined)[],
    readonly context: Context,
  ) {
    this.node = linked.written;
    this.parameters = context.parameters;
    this.ports = [...new Set(linked.outputs.map(({ fromPort }) => fromPort))];
    this.unread = new Set(
      Object.keys(this.node.settings).filter((name) => !NO_EFFECT.test(name) && this.node.settings[name] !== ""),
    );
  }

  get rest(): string[] {
    return [...this.unread];
  }

  /** As it is written, with its parameters. */
  raw(name: string): string | undefined {
    this.unread.delete(name);
    return this.node.settings[name] || undefined;
  }

  text(name: string): string | undefined {
    return this.parameters.settled(this.raw(name) ?? "").trim() || undefined;
  }

  choice<T>(name: string, choices: Record<string, T>): T | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    return Object.hasOwn(choices, text.toLowerCase()) ? choices[text.toLowerCase()] : this.refuse(name);
  }

  flag(name: string): boolean | undefined {
    return this.choice(name, { true: true, false: false, default: undefined });
  }

  /** Clover writes -1 for a number that is not set. */
  count(name: string): number | undefined {
    const text = this.text(name) ?? "-1";
    return text === "-1" ? undefined : /^\d{1,9}$/.test(text) ? Number(text) : this.refuse(name);
  }

  /** For attributes that change only speed or logging. */
  ignore(...names: string[]): void {
    for (const name of names) this.unread.delete(name);
  }

  /** For attributes that have no effect at these values. */
  ignoreAt(values: Record<string, string>): void {
    for (const [name, value] of Object.entries(values))
      if (this.node.settings[name]?.toLowerCase() === value.toLowerCase()) this.unread.delete(name);
  }

  /** Code that is in an attribute, or in the file that another names. */
  code(name: string, urlName: string): string | undefined {
    const [inline, url, charset] = [this.raw(name), this.text(urlName), this.text("charset")];
    if (inline && url) undecided(`It has both ${name} and ${urlName}. Remove one, and import again.`);
    return url ? this.context.project.text(url, charset) : inline;
  }

  refuse(name: string): never {
    const value = this.node.settings[name] ?? "";
    const shown = holdsPassword(value) ? ", which seems to hold a password," : `=${quote(value)}`;
    return undecided(`The attribute ${name}${shown} has no exact counterpart. Write a node that does what is needed.`);
  }

  decide(message: string): void {
    this.context.remarks.decide(whereIs(this.node), message);
  }

  input(port = 0): Stream {
    return (
      this.inputs[port] ??
      undecided(`No enabled node sends records to its port ${port}. Connect one, or remove this node.`)
    );
  }

  structureIn(port = 0): Structure {
    return this.input(port).structure ?? noMetadata(`input port ${port}`);
  }

  structureAt(port = 0): Structure | undefined {
    const name = this.linked.outputs.find(({ fromPort, metadata }) => fromPort === port && metadata)?.metadata;
    return name === undefined ? undefined : this.context.structureNamed(name);
  }

  structureOut(port = 0): Structure {
    return this.structureAt(port) ?? noMetadata(`output port ${port}`);
  }

  /** The node that takes its id and its place. */
  main(type: string, settings: Settings, ...inputs: (Stream | undefined)[]): Stream {
    const {
      id,
      phase,
      guiName,
      settings: { guiX, guiY },
    } = this.node;
    const [x, y] = [guiX, guiY].map((text) => (text && Number.isFinite(Number(text)) ? Number(text) : undefined));
    return this.context.builder.add(
      { id, type, phase, guiName: guiName?.replaceAll("${", "{"), guiX: x, guiY: y, ...settings },
      inputs,
    );
  }

  /** A node that does a part of its work. `role` ends the new id. */
  extra(role: string, type: string, settings: Settings, ...inputs: Stream[]): Stream {
    const { builder } = this.context;
    return builder.add(
      { id: builder.newId(`${this.node.id}_${role}`), type, phase: this.node.phase, ...settings },
      inputs,
    );
  }

  /** The records with just these columns, each a name and its SQL. */
  select(role: string, input: Stream, columns: readonly (readonly [string, string])[]): Stream {
    const names = columns.map(([name]) => name);
    const isSame = input.structure?.fields.map(({ name }) => name).join("\0") === names.join("\0");
    const mapping = mappingOf(columns);
    return isSame && !mapping.set
      ? input
      : this.extra(role, "MAP", { ...mapping, keep: isSame ? undefined : names }, input);
  }

  /** For a node that sends each record to all its ports. */
  toAll(stream: Stream): Stream[] {
    return Array<Stream>(Math.max(0, ...this.ports) + 1).fill(stream);
  }
}

/** The settings of a MAP that gives just these columns. */
export function mappingOf(columns: readonly (readonly [string, string])[]): Settings {
  const changed = columns.filter(([name, sql]) => sql !== ident(name));
  return { set: changed.length > 0 ? Object.fromEntries(changed) : undefined, keep: columns.map(([name]) => name) };
}

function noMetadata(port: string): never {
  return undecided(`The edge at its ${port} has no metadata that could be read. Give it some, and import again.`);
}
