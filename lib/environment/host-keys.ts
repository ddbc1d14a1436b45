import { createHash } from "node:crypto";
import * as z from "zod";

/** The key by which a server is known. */
export interface HostKey {
  /** As `ssh-keygen -l` prints it. */
  fingerprint: string;
  /** Such as `ssh-ed25519`. A fingerprint alone does not tell. */
  type?: string;
}

/** How many fields a public key of each type has, with the type's name. */
const FIELDS = new Map([
  ["ssh-ed25519", 2],
  ["ecdsa-sha2-nistp256", 3],
  ["ecdsa-sha2-nistp384", 3],
  ["ecdsa-sha2-nistp521", 3],
  ["ssh-rsa", 3],
]);

export const HOST_KEY_TYPES = [...FIELDS.keys()];

/** Reads a public key as SSH sends it. One that is cut short, or is of another kind, has no type. */
export function hostKeyOf(bytes: Buffer): HostKey {
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= bytes.length) fields.push(bytes.subarray(at + 4, (at += 4 + bytes.readUInt32BE(at))));
  const name = String(fields[0]);
  return {
    fingerprint: `SHA256:${createHash("sha256").update(bytes).digest("base64").replace(/=$/, "")}`,
    type: at === bytes.length && FIELDS.get(name) === fields.length ? name : undefined,
  };
}

/** From the words around a fingerprint: `ssh-rsa SHA256:...`, or `256 SHA256:... host (ECDSA)`. */
function typeIn(line: string): string | undefined {
  const [, bits, kind] = /^(\d+) .*\((ED25519|ECDSA|RSA)\)$/.exec(line) ?? [];
  const name = kind === "ECDSA" ? `ecdsa-sha2-nistp${bits}` : kind ? `ssh-${kind.toLowerCase()}` : line.split(" ")[0];
  return HOST_KEY_TYPES.find((type) => type === name);
}

function keysInLine(line: string): HostKey[] | undefined {
  // In known_hosts, `@revoked` and `@cert-authority` mark keys that are not the server's own.
  if (line.startsWith("@")) return undefined;
  const words = line.split(/\s+/);
  const keys = words.filter((word) => word.startsWith("AAAA")).map((word) => hostKeyOf(Buffer.from(word, "base64")));
  const fingerprints = words.flatMap((word) => /^(SHA256:[A-Za-z\d+/]{43})=?[.,]?$/.exec(word)?.[1] ?? []);
  if (keys.length + fingerprints.length === 0 || keys.some(({ type }) => !type)) return undefined;
  const type = fingerprints.length === 1 ? typeIn(line) : undefined;
  return [...keys, ...fingerprints.map((fingerprint) => ({ fingerprint, type }))];
}

/** The form of RFC 4716, which commercial servers export. */
const KEY_BLOCK = /---- BEGIN SSH2 PUBLIC KEY ----.*?^\s*(AAAA[^-]+)---- END SSH2 PUBLIC KEY ----/gms;

/** The keys in a text of fingerprints, public keys or lines of known_hosts. None if it has a line that is not one. */
export function hostKeysIn(text: string): HostKey[] {
  const found = text
    .replace(KEY_BLOCK, (_, key: string) => key.replace(/\s/g, ""))
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map(keysInLine);
  return found.every((keys) => keys !== undefined) ? found.flat() : [];
}

const hostKeyText = z.string().refine((text) => hostKeysIn(text).length > 0, {
  error:
    "This is not the whole of an Ed25519, ECDSA or RSA host key.\n" +
    "Give a fingerprint that starts with SHA256:, a public key, or the lines that ssh-keyscan prints.",
});

export const hostKeysSchema = z.union([hostKeyText, z.array(hostKeyText).min(1)]);
