import { quoteScalars } from "../../base/json-text.ts";

// A secret is often a bundle: JSON, a URL, a connection string or a key file. Jobs take it apart before they use it.

/** Below this, a text turns up in other words by chance. */
export const DISTINCTIVE_LENGTH = 8;

// The first three are tested on a name's words, so `keyspace` and `author` name no credential.
const CREDENTIAL_NAME =
  /secret|passw(or)?d(?!less)|(pass(phrase|code)?|pwd?|token|key|cred(ential)?|auth|authorization|signature|private|cookie|salt|\b(sig|pin))s?\b/;
const PASSWORD_NAME = /(pass(word|wd|phrase)?|pwd?|secret|token|pin|api ?key)$/;
/** Such as a token's expiry or a public key: near a credential, and ordinary in data. */
const ATTRIBUTE_NAME =
  /\b(source|mechanism|version|scopes?|account|email|database|bucket|(key|client|tenant|project) id|(public|publishable|project|partition|sort|routing) key)$|\bexpir/;
/** Such as `token_uri` and `auth_type`, which say how a credential is used. */
const SETTING_NAME =
  /(ur[il]|type|method|mode|endpoint|name|host|port|engine|region|user|path|file|^database|^schema)$/i;
/** Each entry is a credential, named for what it opens. */
const LIST_NAME = /(password|token)s$/i;
/** Whoever knows such an address may use it. */
const WEBHOOK_NAME = /hook([ _-]?ur[il])?$/i;

export interface SecretParts {
  /** The whole, and what in it opens doors. */
  credentials: string[];
  /** Other values of a bundle, which may be secret or may be a bucket's name. */
  others: string[];
}

/** Its numbers are text, so that they keep their digits. */
function bundleIn(text: string): object | undefined {
  try {
    return /^[[{]/.test(text) ? (JSON.parse(quoteScalars(text)) as object) : undefined;
  } catch {
    return undefined;
  }
}

/** As with Basic credentials, or a key file that is kept on one line. */
function textInBase64(text: string): string | undefined {
  const decoded = /^[\w+/-]{12,}=*$/.test(text) ? Buffer.from(text, "base64").toString() : "";
  return /^[\s -~]+$/.test(decoded) ? decoded : undefined;
}

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[^a-z]+/gi, " ")
    .trim()
    .toLowerCase();

/** A short value beside a name like `key` is a setting. */
const isTelling = (name: string, text: string): boolean =>
  text.length >= DISTINCTIVE_LENGTH || (PASSWORD_NAME.test(wordsOf(name)) && !/^(true|false)$/i.test(text));
const isHarmless = (name: string): boolean => SETTING_NAME.test(name) || ATTRIBUTE_NAME.test(wordsOf(name));
const isCredential = (name: string): boolean =>
  WEBHOOK_NAME.test(name) || (CREDENTIAL_NAME.test(wordsOf(name)) && !isHarmless(name));
const unescaped = (text: string): string =>
  new URLSearchParams(`v=${text.replace(/[+&]/g, encodeURIComponent)}`).get("v") ?? "";

/** The password of a URL or of `user:password`, and a token that stands for a URL's user or in a header. */
const BY_POSITION = [
  /^[\w+:-]+:\/\/[^/:\s]*:(?!\d+[/?;])(.+)@[^@]*$/,
  /^[^/:\s]+:(?!\/\/)(\S.{7,})$/,
  /^https?:\/\/([^/:@\s]{16,}):?@/,
  /^(?:bearer|basic|token) (\S+)$/i,
];
const ASSIGNED = /(?<![\w-])([\w-]+)(?: *=|: |["']:) *(?=(.+))/g;
/** Where a value ends depends on the syntax: that of a query, a connection string or a line of a file. */
const UNQUOTED_ENDS = [/[\s;&]/, /[\s;]/, /;/, /\n/];

/** The values of `password=...` and the like. */
function assignedIn(text: string): string[] {
  return [...text.matchAll(ASSIGNED)].flatMap(([, name = "", rest = ""]) => {
    if (!isCredential(name) || rest.startsWith("=")) return [];
    const quoted = /^(?:"([^"]*)"|'([^']*)'|\{([^}]*)\})/.exec(rest)?.slice(1).join("");
    const values = quoted === undefined ? UNQUOTED_ENDS.map((end) => rest.split(end)[0] ?? "") : [quoted];
    return values.map((value) => value.trim()).filter((value) => isTelling(name, value));
  });
}

function inText(text: string): string[] {
  const found = [...BY_POSITION.flatMap((pattern) => pattern.exec(text)?.[1] ?? []), ...assignedIn(text)];
  return found.flatMap((each) => [each, unescaped(each)]);
}

/** A webhook's token is in its path, which a server's error may quote without the host. */
function tokensInPath(text: string): string[] {
  const path = /^https?:\/\/[^/]+([^?#\s]*)/.exec(text)?.[1] ?? "";
  return path.split("/").filter((part) => part.length >= 16 && /\d/.test(part) && /[a-z]/i.test(part));
}

/** The first and last lines of a PEM file are the same in all. */
function linesOf(text: string): string[] {
  const lines = text.split("\n").map((line) => line.trim());
  return lines.filter((line) => line.length >= DISTINCTIVE_LENGTH && !line.startsWith("-----"));
}

export function partsOf(secret: string): SecretParts {
  const parts: SecretParts = { credentials: [secret.trim()], others: [] };
  const addText = (text: string, name: string, isSecret: boolean): void => {
    const bundle = bundleIn(text);
    if (isSecret && isTelling(name, text)) parts.credentials.push(text);
    if (bundle) return add(bundle, name, isCredential(name));
    const inside = inText(text);
    parts.credentials.push(...inside, ...(isSecret ? linesOf(text) : []));
    parts.others.push(...tokensInPath(text));
    if (!isSecret && !SETTING_NAME.test(name) && text.length >= DISTINCTIVE_LENGTH) parts.others.push(text);
    for (const each of new Set([text, ...inside])) add(textInBase64(each), "", false);
  };
  const add = (value: unknown, name: string, isSecret: boolean): void => {
    if (typeof value === "string") addText(value.trim(), name, isSecret);
    else if (Array.isArray(value)) for (const each of value) add(each, name, isSecret);
    else if (typeof value === "object" && value !== null)
      for (const [key, each] of Object.entries(value))
        add(each, key, LIST_NAME.test(name) || isCredential(key) || (isCredential(name) && !isHarmless(key)));
  };
  add(secret, "", true);
  return { credentials: [...new Set(parts.credentials)].filter(Boolean), others: [...new Set(parts.others)] };
}
