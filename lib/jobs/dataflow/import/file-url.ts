import type { Component } from "./component.ts";
import { undecided } from "./remarks.ts";

export interface FileName {
  fileURL: string;
  inZip?: string;
}

const PACKED = /\.(gz|zip|zst)$/i;

/** Stepyard takes a parameter's value as a plain path, so any other is written out. */
const isPlainPath = (value: string): boolean => !/[*?;:#()\\`]/.test(value);

export const isPattern = ({ fileURL, inZip = "" }: FileName): boolean => /[*?]/.test(fileURL + inZip);

/** The URL itself is never shown, since it may hold a password. */
export function filesOf(component: Component): FileName[] {
  const { parameters } = component;
  const urls = parameters
    .kept(component.raw("fileURL") ?? "", isPlainPath)
    .split(";")
    .map((url) => url.trim())
    .filter(Boolean);
  if (urls.length === 0) undecided("It names no file. Give it a fileURL, and import again.");
  return urls.map((url) => {
    const [, packing, archive, entry] = /^(gzip|zip):\((.*)\)(?:#(.+))?$/i.exec(url) ?? [];
    const path = (archive ?? url)
      .replace(/^file:(\/\/)?/, "")
      .replaceAll("\\", "/")
      .replace(/\*+/g, "*");
    const filled = parameters.filled(path);
    if (/^[a-z][\w+]*:|^-$|`/i.test(filled))
      undecided(
        "Its fileURL is not a plain path: it is remote, computed, a port or on a Windows drive. Write the node with a path, an s3:// bucket or an sftp:// server that the island is granted.",
      );
    const extension = PACKED.exec(filled)?.[1]?.toLowerCase();
    const expected = packing?.toLowerCase() === "gzip" ? "gz" : packing?.toLowerCase();
    if (extension !== expected)
      undecided(
        "Stepyard knows a compressed file by its extension, and Clover by the prefix of the URL. Here they disagree. Rename the file, or change the prefix.",
      );
    if ((expected === "zip") !== (entry !== undefined))
      undecided("Its fileURL does not say which files of the archive are meant. Write the node with `inZip`.");
    return { fileURL: path, inZip: entry };
  });
}

export function targetOf(component: Component): string {
  const [file, second] = filesOf(component) as [FileName, FileName?];
  if (second || isPattern(file)) undecided("Its fileURL names several files. Write one node for each.");
  if (file.inZip)
    component.decide(
      "Stepyard names the file inside the archive after the archive. Check that its readers accept that.",
    );
  return file.fileURL;
}
