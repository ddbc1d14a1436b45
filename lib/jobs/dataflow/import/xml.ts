import { XMLParser, XMLValidator } from "fast-xml-parser";
import { LIMITS } from "../../../base/limits.ts";
import { InvalidInput } from "../../../base/problems.ts";

export interface Element {
  tag: string;
  attributes: Record<string, string>;
  children: Element[];
  text: string;
}

/** What the conversion could not carry over. After a `loss` the graph does not do what the original did. */
export interface Remark {
  where: string;
  message: string;
  isLoss: boolean;
}

export type Note = (message: string, isLoss?: boolean) => void;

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
