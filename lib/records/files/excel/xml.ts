import { SaxesParser } from "saxes";
import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import { damaged } from "./archive.ts";
import type { Archive } from "./archive.ts";

export type Attributes = Record<string, string | undefined>;

/** Names come without their prefixes, so the strict and the usual namespaces are read alike. */
export interface Visitor {
  open(name: string, attributes: Attributes, parent: string): void;
  /** `text` is what stands in an element that has no children. */
  close?(name: string, text: string, parent: string): void;
}

/** A few bytes of a sheet can stand for a long shared text, so little is parsed at a time. */
const PIECE_BYTES = 16 * 1024;

/** Shows a part to the visitor, and pauses after each piece of it. */
export async function* visiting(archive: Archive, part: string, visitor: Visitor): AsyncGenerator<void> {
  const parser = new SaxesParser({ position: false, xmlns: false });
  const path = [""];
  let [text, sinceTag] = ["", 0];
  parser.on("opentag", ({ name, attributes }) => {
    const local = name.slice(name.indexOf(":") + 1);
    visitor.open(local, attributes, path[path.length - 1] as string);
    if (path.push(local) > LIMITS.nesting)
      throw damaged(archive.name, `its part ${part} is nested deeper than the limit of ${LIMITS.nesting}`);
    text = "";
    sinceTag = 0;
  });
  parser.on("closetag", () => {
    const local = path.pop() as string;
    visitor.close?.(local, text, path[path.length - 1] as string);
  });
  parser.on("text", (more) => (text += more));
  parser.on("cdata", (more) => (text += more));
  const decoder = new TextDecoder("utf-8", { fatal: true });
  try {
    for await (const bytes of archive.bytesOf(part)) {
      for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
        parser.write(decoder.decode(bytes.subarray(at, at + PIECE_BYTES), { stream: true }));
        yield;
      }
      if (sinceTag > LIMITS.recordBytes)
        throw damaged(archive.name, `a text in ${part} is longer than the limit of ${formatBytes(LIMITS.recordBytes)}`);
      sinceTag += bytes.length;
    }
    parser.close();
  } catch (error) {
    if (error instanceof JobFailure) throw error;
    archive.signal.throwIfAborted();
    throw damaged(archive.name, `its part ${part} is not valid XML (${(error as Error).message})`, error);
  }
}

export async function visit(archive: Archive, part: string, visitor: Visitor): Promise<void> {
  const pieces = visiting(archive, part, visitor);
  while (!(await pieces.next()).done);
}

export const isTrue = (attribute?: string): boolean => attribute === "1" || attribute === "true";

/** Excel writes what XML cannot hold as in _x000D_, and the underscore of a text that looks so as _x005F_. */
export function unescaped(text: string): string {
  if (!text.includes("_x")) return text;
  return text.replace(/_x([\da-fA-F]{4})_/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}

/** For text and for attributes. */
export function escaped(text: string): string {
  return text.replace(/[&<>"\ufffe\uffff]|[^\P{Cc}\t\n\x7f-\x9f]|_(?=x[\da-fA-F]{4})/gu, (found) => {
    const code = found.charCodeAt(0);
    return '&<>"\r'.includes(found) ? `&#${code};` : `_x${code.toString(16).toUpperCase().padStart(4, "0")}_`;
  });
}
