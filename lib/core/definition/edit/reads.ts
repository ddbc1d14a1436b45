import { parseExpression, usesOf } from "../expression.ts";
import { isRecord } from "../shape.ts";
import { holds } from "./documents.ts";
import type { Keyed, Reader } from "./documents.ts";

/** A field name in an expression. JSONata's position is the offset of its end. */
export interface Name {
  value: string;
  position: number;
}

export interface Reads {
  /** The names that pick a step out of an object of steps. */
  found: Name[];
  /** The names that are looked up in such an object, which lacks them. */
  missing: Name[];
  /** The objects that go on whole, to a function, a variable, a wildcard or the result, and cannot be followed. */
  whole: Set<Keyed>;
  /** The other names and texts, any of which might pick a step out of those. */
  words: Set<string>;
}

type Node = Record<string, unknown>;

/** Given fewer arguments than this, these functions of objects take the context as their first. */
const ARITY = new Map(Object.entries({ keys: 1, spread: 1, string: 1, clone: 1, lookup: 2, sift: 2, each: 2 }));

/** The parts of a node that have its value as their context. */
const SUFFIXES = ["predicate", "stages", "group", "terms"];

/** Undefined if the expression is not JSONata, or is nested too deeply to follow. */
export function readsOf(reader: Reader): Reads | undefined {
  let tree: unknown;
  try {
    tree = parseExpression(reader.text);
    return follow(tree, reader);
  } catch (error) {
    if (tree === undefined || error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Follows the expression's paths through the keyed documents. */
function follow(tree: unknown, { text, context: root, steps }: Reader): Reads {
  const reads: Reads = { found: [], missing: [], whole: new Set(), words: new Set() };
  const stepsVariable = usesOf(text).some(({ variable }) => variable === "steps") ? steps : undefined;

  const lose = (...documents: (Keyed | undefined)[]): undefined => {
    for (const document of documents) if (document) reads.whole.add(document);
  };

  const visitAll = (nodes: unknown, context: Keyed | undefined): undefined => {
    for (const node of [nodes].flat(2)) lose(visit(node, context));
  };

  const visit = (node: unknown, context: Keyed | undefined): Keyed | undefined => {
    if (!isRecord(node)) return undefined;
    const value = valueOf(node, context);
    for (const key of SUFFIXES) {
      if (key === "group") visitPairs((node.group as Node | undefined)?.lhs, value);
      else visitAll(node[key], value);
    }
    if (node.group) return undefined;
    // `a@$x` binds the value to a variable, and leaves the context as it was.
    return node.focus ? (lose(value) ?? context) : value;
  };

  const visitPairs = (pairs: unknown, context: Keyed | undefined): undefined => {
    for (const [key, value] of (pairs ?? []) as [Node, Node][])
      visitAll(key.type === "string" ? [value] : [key, value], context);
  };

  const pick = (name: Name, context: Keyed | undefined): Keyed | undefined => {
    if (!context) reads.words.add(name.value);
    else if (context.byId) reads[context.parts.has(name.value) ? "found" : "missing"].push(name);
    return context?.parts.get(name.value);
  };

  const valueOf = (node: Node, context: Keyed | undefined): Keyed | undefined => {
    switch (node.type) {
      case "name":
        return pick(node as unknown as Name, context);
      case "string":
        return void reads.words.add(node.value as string);
      case "variable":
        if (node.value === "eval") {
          for (const word of text.match(/[\w-]+/g) ?? []) reads.words.add(word);
          return lose(root, stepsVariable);
        }
        if (node.value === "steps") return stepsVariable;
        return node.value === "$" ? root : node.value === "" ? context : undefined;
      case "path":
        return (node.steps as unknown[]).reduce<Keyed | undefined>((each, step) => visit(step, each), context);
      case "block":
        return (node.expressions as unknown[]).map((each) => visit(each, context)).at(-1);
      case "sort":
        return context;
      case "wildcard":
      case "descendant":
        return lose(context);
      case "parent":
        return lose(root, stepsVariable);
      case "transform":
        return visitAll([node.pattern, node.update, node.delete], undefined);
      case "function":
        if ((node.arguments as unknown[]).length < (ARITY.get((node.procedure as Node).value as string) ?? 0))
          lose(context);
    }
    if (node.type === "unary" && node.value === "{") return visitPairs(node.lhs, context);
    for (const [key, child] of Object.entries(node)) if (!SUFFIXES.includes(key)) visitAll(child, context);
    return undefined;
  };

  visitAll(tree, root);
  return reads;
}

export function takesWhole({ whole }: Reads, id: string): boolean {
  return [...whole].some((document) => holds(document, id));
}

/** Whether the expression may pick the step in a way that cannot be followed, as `$lookup($steps, "a")` does. */
export function mayPick(reads: Reads, id: string): boolean {
  return reads.words.has(id) && takesWhole(reads, id);
}

/** Replaces those names, and keeps every other character. */
export function withNames(text: string, names: readonly Name[], id: string): string {
  const ends = new Map(names.map(({ position, value }) => [position, value]));
  return [...ends]
    .sort(([a], [b]) => b - a)
    .reduce((each, [end, value]) => {
      const last = each.charAt(end - 1);
      const start = "`\"'".includes(last) ? each.lastIndexOf(last, end - 2) : end - value.length;
      // A quoted name may touch a word, as in `a-b`and c, which a bare one would run into.
      const isBare = !/\w/.test(each.charAt(start - 1) + each.charAt(end));
      return each.slice(0, start) + (isBare ? asName(id) : `\`${id}\``) + each.slice(end);
    }, text);
}

/** An id as a field name of JSONata. */
export function asName(id: string): string {
  return /-|^(true|false|null|and|or|in|function)$/.test(id) ? `\`${id}\`` : id;
}
