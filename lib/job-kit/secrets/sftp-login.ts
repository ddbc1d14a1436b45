import { createPrivateKey } from "node:crypto";
import type { ParsedKey, utils } from "ssh2";
import { JobFailure } from "../failure.ts";

// Reads the secret of an SFTP connection. No message here quotes any part of it.

export interface SftpLogin {
  key?: ParsedKey;
  password?: string;
}

interface Parts {
  privatekey?: string;
  passphrase?: string;
  password?: string;
}

type Fault = (reason: string) => JobFailure;

/** What has any of this is never sent as a password, however damaged it is. */
const KEY_MARK = /(PRIVATE|PUBLIC)\s+KEY|PuTTY-User-Key-File|b3BlbnNzaC1rZXktdjE|^MII[\w+/]{60}|(ssh|ecdsa)-\S+ AAAA/;
/** Base64 for the dashes and BEGIN, and for PuTTY's first word. */
const ENCODED_KEY = /^(LS0tLS1CRUdJTi|UHVUVFkt)/;
const PEM = /-----BEGIN ([A-Z ]*PRIVATE KEY)-----(.*?)-----END \1-----/s;
const PEM_HEADER = /(?:Proc-Type|DEK-Info): *\S+/g;

export function sftpLoginFrom(secret: string, alias: string, parseKey: typeof utils.parseKey): SftpLogin {
  const fault: Fault = (reason) => new JobFailure("InvalidConnection", `The secret ${alias} ${reason}`);
  const { privatekey, passphrase, password } = partsOf(secret, fault);
  if (!privatekey && !password) throw fault("has neither a `privateKey` nor a `password`.");
  if (!privatekey) return { password };

  const text = restored(privatekey);
  const key = parseKey(inOlderForm(text, passphrase ?? password), passphrase ?? password);
  if (!(key instanceof Error) && key?.isPrivateKey()) return { key, password };
  if (!(key instanceof Error)) throw fault("holds a public key. Give it the private key.");
  if (text.startsWith("PuTTY"))
    throw fault("holds a PuTTY key that cannot be read. Convert it with `puttygen KEY -O private-openssh -o NEW`.");
  if (/ENCRYPTED/.test(text) || /passphrase/i.test(key.message))
    throw fault(
      passphrase
        ? "holds a key that its `passphrase` does not open."
        : 'holds an encrypted key. Write it as JSON: {"privateKey": "...", "passphrase": "..."}.',
    );
  throw fault("holds a key that cannot be read. Give it the whole file, as ssh-keygen writes it.");
}

function partsOf(secret: string, fault: Fault): Parts {
  const text = secret.trim();
  if (!/^\{\s*["']/.test(text))
    return KEY_MARK.test(text) || ENCODED_KEY.test(text)
      ? { privatekey: text }
      : { password: secret.replace(/^\uFEFF|\r?\n$/g, "") };
  let entries: [string, unknown][];
  try {
    // A key that was pasted between the quotes keeps its line breaks, which JSON does not allow.
    const json = text.replace(/"(?:[^"\\]|\\.)*"/g, (string) => string.replace(/\r?\n/g, "\\n"));
    entries = Object.entries(JSON.parse(json) as object);
  } catch {
    throw fault("begins like JSON, but is not valid JSON.");
  }
  const parts: Parts = {};
  for (const [key, value] of entries) {
    const name = key.toLowerCase().replace(/[_-]/g, "");
    if ((name !== "privatekey" && name !== "passphrase" && name !== "password") || !(value ?? "")) continue;
    if (typeof value !== "string") throw fault("has a key, a passphrase or a password that is not in quotes.");
    parts[name] = value;
  }
  return parts;
}

/** Forms and variables turn a key's line breaks into CRLF, `\n` or spaces, or drop them. */
function restored(pasted: string): string {
  const plain = ENCODED_KEY.test(pasted) ? Buffer.from(pasted, "base64").toString() : pasted;
  const text = plain.replace(/(\\+r)?\\+n/g, "\n").trim();
  const [, label, content] = PEM.exec(text) ?? [];
  if (content === undefined) return text;
  const headers = content.match(PEM_HEADER) ?? [];
  const lines = content
    .replace(PEM_HEADER, "")
    .replace(/\s/g, "")
    .match(/.{1,64}/g);
  const gap = headers.length > 0 ? [""] : [];
  return [`-----BEGIN ${label}-----`, ...headers, ...gap, ...(lines ?? []), `-----END ${label}-----`].join("\n");
}

/** OpenSSL writes PKCS #8, which ssh2 does not read. A key that cannot be converted is left for it to refuse. */
function inOlderForm(key: string, passphrase = ""): string {
  if (!/^-----BEGIN (ENCRYPTED )?PRIVATE/.test(key)) return key;
  try {
    const parsed = createPrivateKey({ key, passphrase });
    return parsed.export({ format: "pem", type: parsed.asymmetricKeyType === "ec" ? "sec1" : "pkcs1" }) as string;
  } catch {
    return key;
  }
}
