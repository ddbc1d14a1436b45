import { XMLParser, XMLValidator } from "fast-xml-parser";
import { LIMITS } from "../../../base/limits.ts";
import { InvalidInput, quote } from "../../../base/problems.ts";

export interface Element {
  tag: string;
  attributes: Record<string, string>;
  children: Element[];
  text: string;
}

type Parsed = { ":@"?: Record<string, string>; "#text"?: string } & Record<string, unknown>;

function elementsOf(list: Parsed[]): Element[] {
  return list.flatMap(({ ":@": attributes = {}, ...rest }) =>
    Object.entries(rest)
      .filter(([tag]) => tag !== "#text")
      .map(([tag, inner]) => {
        const content = inner as Parsed[];
        return {
          tag,
          attributes,
          children: elementsOf(content),
          text: content
            .map((each) => each["#text"] ?? "")
            .join("")
            .trim(),
        };
      }),
  );
}

export function notXml(message: string, position?: { line: number; column?: number }): InvalidInput {
  return new InvalidInput([
    { code: "syntax", path: "", message, remedy: "Give a graph in XML, with <Node> and <Edge> elements.", ...position },
  ]);
}

const MARKS = { "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be", "\xef\xbb": "utf-8" } as Record<string, string>;

/** A byte-order mark names the encoding, or else an XML declaration does. */
export function textOf(bytes: Uint8Array, charset = "utf-8"): string {
  const head = String.fromCharCode(...bytes.subarray(0, 200));
  const encoding = MARKS[head.slice(0, 2)] ?? /^\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)/.exec(head)?.[1] ?? charset;
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    const message = `The text cannot be read in the encoding ${quote(encoding)}.`;
    throw new InvalidInput([{ code: "encoding", path: "", message, remedy: "Save it as UTF-8." }]);
  }
}

export const childrenOf = (element: Element | undefined, tag: string): Element[] =>
  element?.children.filter((child) => child.tag === tag) ?? [];

/** Clover writes a setting as an attribute, or as an `attr` element if it is long. */
export function settingsOf(element: Element): Record<string, string> {
  const inner = childrenOf(element, "attr").map(({ attributes: { name = "" }, text }) => [name, text] as const);
  return { ...element.attributes, ...Object.fromEntries(inner) };
}

/** Gives an element that holds those of the document. */
export function readXml(text: string): Element {
  const checked = XMLValidator.validate(text.trimStart());
  if (checked !== true)
    throw notXml(`The text is not XML: ${checked.err.msg}`, { line: checked.err.line, column: checked.err.col });
  const parser = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    attributeNamePrefix: "",
    ignorePiTags: true,
    parseTagValue: false,
    trimValues: false,
    htmlEntities: true,
    maxNestedTags: LIMITS.nesting,
  });
  try {
    return { tag: "", attributes: {}, children: elementsOf(parser.parse(text) as Parsed[]), text: "" };
  } catch (error) {
    throw notXml(`The text cannot be read as XML: ${(error as Error).message}`);
  }
}
