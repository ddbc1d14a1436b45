import { readFile } from "node:fs/promises";
import { rootCertificates } from "node:tls";
import { JobFailure } from "../failure.ts";

// Reads the secret of a connection. No message here quotes any part of it.

export interface Login {
  vendor: "postgres" | "mysql";
  host: string;
  port: number;
  user: string;
  password: string;
  database?: string;
  /** Absent for a connection that is not encrypted. */
  tls?: { rejectUnauthorized: boolean; ca?: string[] };
}

type Parts = Record<string, string | undefined>;

const PORTS = { postgres: 5432, mysql: 3306 };
const TLS_MODES = new Map([
  ["disable", "none"],
  ["disabled", "none"],
  ["require", "unverified"],
  ["required", "unverified"],
  ["verify-full", "verified"],
  ["verify_identity", "verified"],
]);
const OPTIONS = ["sslmode", "ssl-mode", "sslrootcert"];

export async function loginFrom(secret: string, alias: string): Promise<Login> {
  const fault = (reason: string): JobFailure => new JobFailure("InvalidConnection", `The secret ${alias} ${reason}`);
  const parts = partsOf(secret.trim());
  if (!parts)
    throw fault(
      "is neither a URL like postgres://USER:PASSWORD@HOST/DATABASE nor JSON with engine, host, username and password. " +
        "In a URL, write the characters @ : / ? # % of a password as %40 and so on.",
    );
  const { engine = "", host, username, password = "", dbname, ca, sslrootcert } = parts;
  const vendor = /postgres/i.test(engine) ? "postgres" : /mysql|mariadb|^aurora$/i.test(engine) ? "mysql" : undefined;
  if (!vendor) throw fault("does not name the engine postgres, mysql or mariadb.");
  if (!host || !username) throw fault(`has no ${host ? "username" : "host"}.`);
  if (parts.unknownOption) throw fault("has an option in its URL that is not sslmode or sslrootcert.");
  const port = Number(parts.port || PORTS[vendor]);
  if (!Number.isInteger(port) || port < 1 || port > 65535) throw fault("has a port that is not a number up to 65535.");

  const isLoopback = /^(localhost|127(\.\d{1,3}){3}|::1)$/i.test(host);
  const asked = parts.sslmode ?? parts["ssl-mode"] ?? (isLoopback && !ca && !sslrootcert ? "disable" : "verify-full");
  const mode = TLS_MODES.get(asked.toLowerCase());
  if (!mode) throw fault("has an sslmode that is not verify-full, require or disable.");
  const own = sslrootcert
    ? await readFile(sslrootcert, "utf8").catch(() =>
        Promise.reject(fault("names an sslrootcert that cannot be read.")),
      )
    : ca;
  const tls = { rejectUnauthorized: mode === "verified", ca: own ? [own] : await authoritiesFor(host) };
  return {
    vendor,
    host,
    port,
    user: username,
    password,
    database: dbname || undefined,
    ...(mode !== "none" && { tls }),
  };
}

/** Node does not know the authorities that sign for RDS. */
async function authoritiesFor(host: string): Promise<string[] | undefined> {
  if (!/\.rds\.amazonaws\.com$/i.test(host)) return undefined;
  const { default: rds } = await import("aws-ssl-profiles");
  return [...rootCertificates, ...rds.ca];
}

/** The errors of both parsers quote their input, and so are dropped. */
function partsOf(secret: string): Parts | undefined {
  try {
    if (secret.startsWith("{")) {
      const entries = Object.entries(JSON.parse(secret) as Record<string, string | number | null>);
      return Object.fromEntries(entries.map(([key, value]) => [key, value?.toString()]));
    }
    const url = new URL(secret);
    // Then a password was cut short, and its rest would be taken for a host or a database.
    if (url.hash || url.pathname.includes("@") || url.search.includes("@")) return undefined;
    return {
      ...Object.fromEntries(url.searchParams),
      unknownOption: [...url.searchParams.keys()].find((key) => !OPTIONS.includes(key)),
      engine: url.protocol,
      host: url.hostname.replace(/^\[|\]$/g, ""),
      port: url.port,
      username: decodeURIComponent(url.username),
      password: decodeURIComponent(url.password),
      dbname: decodeURIComponent(url.pathname.slice(1)),
    };
  } catch {
    return undefined;
  }
}
