import { Composer, isAlias, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, Parser, visit } from "yaml";
import type { CST, Document, Node } from "yaml";
import { parseKeepingDigits, quoteScalars } from "../../base/json-text.ts";
import { formatBytes, LIMITS } from "../../base/limits.ts";
import { formatPath, InvalidInput, quote } from "../../base/problems.ts";
import type { Locate, Path, Problem } from "../../base/problems.ts";

/** A value read from a YAML or JSON file, which remembers where each of its parts stood. */
export interface Source {
  value: unknown;
  locate?: Locate;
  /** The same value, but with each number and boolean as the text that was typed. */
  asTyped?: () => unknown;
}

export function subSource({ locate, asTyped }: Source, path: Path, value: unknown): Source {
  return {
    value,
    locate: (inner) => locate?.([...path, ...inner]),
    asTyped: () => path.reduce((each, key) => (each as Record<string, unknown> | undefined)?.[key], asTyped?.()),
  };
}

/** Reads YAML, of which JSON is a subset. `maxBytes` bounds the text, and the value with its aliases written out. */
export function readSource(bytes: Uint8Array, maxBytes: number = LIMITS.definitionBytes): Source {
  if (bytes.length > maxBytes) throw tooLarge(maxBytes);
  const lines = new LineCounter();
  const at = (offset: number): { line: number; column: number } => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
  // YAML counts a lone CR as a line break, but the library does not.
  const text = decodeText(bytes).replace(/\r\n?/g, "\n");
  // The library's own check for repeated keys takes quadratic time, so `inspect` does that.
  const composer = new Composer({ merge: true, uniqueKeys: false });
  const documents = [...composer.compose(tokenize(text, lines), true, text.length)];
  const [document, second] = documents.filter((each) => !isBlank(each) || each.errors.length > 0);
  if (!document) return { value: null, locate: () => ({ line: 1, column: 1 }) };

  const space = text.indexOf("\u00a0");
  const remedy =
    space < 0
      ? "Check the indentation (spaces, not tabs), and quote any value that holds : # { [ & * or !."
      : `Line ${at(space).line} holds a no-break space, which YAML reads as a letter. Type a plain space.`;
  const problems: Problem[] = [...document.errors, ...document.warnings].slice(0, LIMITS.problems).map((error) => ({
    code: "syntax",
    path: "",
    message: `${error.message}.`,
    remedy,
    ...at(error.pos[0]),
  }));
  if (second) {
    const message = "The file holds more than one YAML document.";
    problems.push({ code: "syntax", path: "", message, remedy: "Give each its own file.", ...at(second.range[0]) });
  }
  if (problems.length === 0) problems.push(...inspect(document, maxBytes, at));
  if (problems.length > 0) throw new InvalidInput(problems);
  let typed: unknown;
  return {
    value: document.toJS({ maxAliasCount: -1 }),
    locate: (path) => at(offsetOf(document, path)),
    asTyped: () => (typed ??= withTypedScalars(document)),
  };
}

function withTypedScalars(document: Document): unknown {
  visit(document, {
    Scalar(role, node) {
      if (role !== "key" && (typeof node.value === "number" || typeof node.value === "boolean"))
        node.value = node.source;
    },
  });
  return document.toJS({ maxAliasCount: -1 });
}

/** Reads JSON alone, which is many times quicker for a large document. */
export function readJson(bytes: Uint8Array): Source {
  const text = decodeText(bytes).trim() || "{}";
  let typed: unknown;
  try {
    return { value: parseKeepingDigits(text), asTyped: () => (typed ??= JSON.parse(quoteScalars(text)) as unknown) };
  } catch (error) {
    const message = `The text is not JSON: ${(error as Error).message}`;
    throw new InvalidInput([{ code: "syntax", path: "", message, remedy: "Send a JSON object, or nothing." }]);
  }
}

export function decodeText(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InvalidInput([
      { code: "encoding", path: "", message: "The text is not UTF-8.", remedy: "Save it as UTF-8." },
    ]);
  }
}

export function tooLarge(maxBytes: number, what = "The text"): InvalidInput {
  const message = `${what} is larger than the limit of ${formatBytes(maxBytes)}.`;
  return new InvalidInput([
    { code: "too-large", path: "", message, remedy: "Split it, or keep data and scripts in files." },
  ]);
}

function tooDeep(position: { line: number; column: number }): InvalidInput {
  const message = `The value is nested more than ${LIMITS.nesting} levels deep.`;
  return new InvalidInput([{ code: "too-deep", path: "", message, remedy: "Flatten it.", ...position }]);
}

function isBlank({ contents }: Document): boolean {
  return contents === null || (isScalar(contents) && contents.value === null);
}

/** Watches the depth while parsing, since composing a deeply nested document would overflow the stack. */
function* tokenize(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  let errors = 0;
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error" && ++errors >= LIMITS.problems) return;
    }
    if (parser.stack.length > LIMITS.nesting + 2) {
      const { line, col } = lines.linePos(parser.offset);
      throw tooDeep({ line, column: col });
    }
  }
  yield* parser.end();
}

interface Extent {
  bytes: number;
  depth: number;
}

/** Measures the value as it would be with every alias written out, without building it, and finds what JSON lacks. */
function inspect(
  document: Document,
  maxBytes: number,
  at: (offset: number) => { line: number; column: number },
): Problem[] {
  const problems: Problem[] = [];
  const anchors = new Map<string, (Extent & { node: Node }) | undefined>();
  let aliases = 0;

  const report = (node: Node, path: Path, message: string, remedy: string): void => {
    if (problems.length >= LIMITS.problems) return;
    problems.push({ code: "syntax", path: formatPath(path), message, remedy, ...at(node.range?.[0] ?? 0) });
  };
  const isMapping = (node: unknown): boolean => isMap(isAlias(node) ? (anchors.get(node.source)?.node ?? null) : node);

  const measure = (node: unknown, path: Path): Extent => {
    const extent = { bytes: 1, depth: 0 };
    if (!isNode(node)) return extent;
    if (isAlias(node)) {
      if (++aliases === LIMITS.aliases + 1)
        report(node, path, `There are more than ${LIMITS.aliases} aliases.`, "Use fewer.");
      const target = anchors.get(node.source);
      if (!target) {
        const message = `The alias ${quote(`*${node.source}`)} has no complete anchor before it.`;
        report(node, path, message, "Put the anchor first, or quote the value if it is plain text.");
      }
      return target ?? extent;
    }
    if (node.anchor) anchors.set(node.anchor, undefined);
    const include = (child: unknown, part: string | number): void => {
      const inner = measure(child, [...path, part]);
      extent.bytes += inner.bytes;
      extent.depth = Math.max(extent.depth, inner.depth + 1);
    };
    if (node.tag && !/^(!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq))$/.test(node.tag)) {
      report(node, path, `The tag ${node.tag} has no JSON form.`, "Remove the tag.");
    } else if (isScalar(node)) {
      extent.bytes += node.source?.length ?? 0;
      if (typeof node.value === "number" && !Number.isFinite(node.value)) {
        report(node, path, "The number has no JSON form.", "Quote it if it is text.");
      }
    } else if (isSeq(node)) {
      node.items.forEach(include);
    } else if (isMap(node)) {
      const seen = new Set<string>();
      for (const { key, value } of node.items) {
        if (!isScalar(key)) {
          report(node, path, "A key must be plain text.", "Quote any value that starts with { or [.");
          continue;
        }
        const merges = typeof key.value === "symbol";
        const name = merges ? "<<" : String(key.value);
        if (seen.has(name) && !merges)
          report(key, [...path, name], `The key ${quote(name)} is given twice.`, "Keep one.");
        seen.add(name);
        include(key, name);
        include(value, name);
        if (merges && !(isSeq(value) ? value.items : [value]).every(isMapping)) {
          report(key, [...path, name], "Only mappings can be merged with <<.", "Point the alias at a mapping.");
        }
      }
    }
    if (extent.bytes > maxBytes) throw tooLarge(maxBytes, "With its aliases written out, the text");
    if (extent.depth > LIMITS.nesting) throw tooDeep(at(node.range?.[0] ?? 0));
    if (node.anchor) anchors.set(node.anchor, { ...extent, node });
    return extent;
  };

  measure(document.contents, []);
  return problems;
}

/** Where the path stands in the text, or else its nearest parent that does. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const part of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === part) : undefined;
    const marker = isSeq(node) && typeof part === "number" ? node.items[part] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}
