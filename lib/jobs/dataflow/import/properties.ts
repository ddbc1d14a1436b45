const ESCAPES: Record<string, string> = { t: "\t", n: "\n", r: "\r", f: "\f" };

/** Resolves the backslashes of Java's strings. */
export function unescaped(text: string): string {
  return text.replace(/\\(?:u([\da-fA-F]{4})|([^]))/g, (_, code?: string, letter = "") =>
    code ? String.fromCharCode(parseInt(code, 16)) : (ESCAPES[letter as string] ?? (letter as string)),
  );
}

/** Reads Java's `name=value` files, which old parameter files and connection files are. */
export function propertiesOf(text: string): Map<string, string> {
  const properties = new Map<string, string>();
  let start = "";
  for (const each of `${text}\n`.split("\n")) {
    const line = each.trimStart();
    if (start === "" && /^([#!]|$)/.test(line)) continue;
    if (line.replaceAll("\\\\", "").endsWith("\\")) {
      start += line.slice(0, -1);
      continue;
    }
    const [, name = "", value = ""] = /^((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)$/s.exec(start + line) ?? [];
    properties.set(unescaped(name), unescaped(value));
    start = "";
  }
  return properties;
}
