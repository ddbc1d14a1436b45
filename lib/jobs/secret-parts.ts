// A secret is often a bundle: JSON, a URL, a connection string or a key file. Jobs take it apart before they use it.

/** Below this, a text turns up in other words by chance. */
export const DISTINCTIVE_LENGTH = 8;

const CREDENTIAL_NAME = /pass|pwd?$|secret|token|key|credential|auth|sig(nature)?$|private|cookie|salt|^pin$|_pin$/i;
const PASSWORD_NAME = /^$|(pass(word|wd|phrase)?|pwd?|secret|token|pin)$/i;
/** Such as `token_uri` and `auth_type`, which say how a credential is used. */
const SETTING_NAME = /(ur[il]|type|method|mode|endpoint|name|host|port|engine|region|user|path|file)$/i;

export interface SecretParts {
  /** The whole, and what in it opens doors. */
  credentials: string[];
  /** Other values of a bundle, which may be secret or may be a bucket's name. */
  others: string[];
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A short value beside a name like `keyVersion` is a setting. */
const isTelling = (name: string, text: string): boolean =>
  text.length >= DISTINCTIVE_LENGTH || PASSWORD_NAME.test(name);
const isCredential = (name: string): boolean => CREDENTIAL_NAME.test(name) && !SETTING_NAME.test(name);
const unescaped = (text: string): string =>
  new URLSearchParams(`v=${text.replace(/[+&]/g, encodeURIComponent)}`).get("v") ?? "";

/** The password of `user:password` or of a URL, the token of a header, and the values of `password=...`. */
function inText(text: string): string[] {
  const password = /^(?:[\w+:-]+:\/\/[^/:\s]*:(.+)@[^@]*|[^/:\s]+:(?!\/\/)(\S{8,}))$/.exec(text)?.slice(1).join("");
  const token = /^(?:bearer|basic|token) (\S+)$/i.exec(text)?.[1];
  const assigned = [...text.matchAll(/(?<![\w-])([\w-]+) *(?:=|: ) *(?:"([^"]+)"|'([^']+)'|([^\s;&=][^\s;&]*))/g)]
    .map(([, name = "", ...value]) => ({ name, value: value.join("") }))
    .flatMap(({ name, value }) => (isCredential(name) && isTelling(name, value) ? [value] : []));
  return [password ?? [], token ?? [], assigned].flat().flatMap((each) => [each, unescaped(each)]);
}

/** The first and last lines of a PEM file are the same in all. */
function linesOf(text: string): string[] {
  const lines = text.split("\n").map((line) => line.trim());
  return lines.filter((line) => line.length >= DISTINCTIVE_LENGTH && !line.startsWith("-----"));
}

export function partsOf(secret: string): SecretParts {
  const parts: SecretParts = { credentials: [], others: [] };
  const add = (value: unknown, name: string, isSecret: boolean): void => {
    if (Array.isArray(value)) return value.forEach((each) => add(each, name, isSecret));
    if (typeof value === "object" && value !== null) {
      for (const [key, each] of Object.entries(value))
        add(each, key, isCredential(key) || (isCredential(name) && !SETTING_NAME.test(key)));
    } else if (typeof value === "string" || typeof value === "number") {
      const text = String(value).trim();
      parts.credentials.push(...inText(text), ...(isSecret && isTelling(name, text) ? [text, ...linesOf(text)] : []));
      if (!isSecret && !SETTING_NAME.test(name) && text.length >= DISTINCTIVE_LENGTH) parts.others.push(text);
    }
  };
  const bundle = parsed(secret);
  parts.credentials.push(secret.trim());
  if (typeof bundle === "object" && bundle !== null) add(bundle, "", false);
  else add(secret, "", true);
  return { credentials: [...new Set(parts.credentials)].filter(Boolean), others: [...new Set(parts.others)] };
}
