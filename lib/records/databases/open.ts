import { isDeepStrictEqual } from "node:util";
import { digest } from "../../base/digest.ts";
import { quote } from "../../base/problems.ts";
import { connectionNamed } from "../../job-kit/connections.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { loginFrom } from "../../job-kit/secrets/login.ts";
import type { Login } from "../../job-kit/secrets/login.ts";
import { Redactor } from "../../job-kit/secrets/redactor.ts";
import { readSecret } from "../../job-kit/secrets/secrets.ts";
import type { Session } from "../session.ts";
import type { Database, TableName, Vendor } from "./database.ts";
import { DuckDbFile } from "./duckdb/file.ts";

/** The job's one transaction on the connection. */
export async function openDatabase(session: Session, name: string, purpose: "read" | "write"): Promise<Database> {
  const { request, tools } = session;
  const connection = connectionNamed(request, tools, name);
  if ("duckdb" in connection) return DuckDbFile.open(session, connection.duckdb, purpose);
  // Another kind of connection may have a secret too.
  if (!("secret" in connection) || Object.keys(connection).length > 1)
    throw new JobFailure(
      "InvalidConnection",
      `The connection ${name} is not PostgreSQL, MySQL or a DuckDB file, so records cannot be read from it or written to it.`,
    );
  const secret = await readSecret(tools.services, request.island, connection.secret);
  const login = await loginFrom(secret, connection.secret);
  // Two names for one login share a transaction, or each could wait for the other's locks.
  // The checkpoint stores this name, so it tells nothing of the secret, and outlasts a change of the password.
  const id = digest(JSON.stringify([login.host, login.port, login.user, login.database]), 32);
  const database = await session.transaction<Database>(`login ${id}`, async () => {
    const redactor = new Redactor(login.password ? [login.password] : []);
    const access = { session, name, login, redact: (text: string) => redactor.redact(text) };
    return login.vendor === "postgres"
      ? (await import("./postgres/postgres.ts")).Postgres.open(access)
      : (await import("./mysql/mysql.ts")).MySql.open(access);
  });
  if (database.opened && isStricter(login.tls, database.opened.tls))
    throw new JobFailure(
      "InvalidConnection",
      `The connections ${database.opened.name} and ${name} have one login, so this job uses one session for both. But ${name} asks for stricter TLS than that session has. Give both the same \`sslmode\` and certificate.`,
    );
  return database;
}

function isStricter(wanted: Login["tls"], used: Login["tls"]): boolean {
  if (!wanted || !used) return wanted !== undefined;
  return wanted.rejectUnauthorized && !(used.rejectUnauthorized && isDeepStrictEqual(wanted.ca, used.ca));
}

const PART = /"(?:[^"]|"")+"|`[^`]+`|[^."`]+/g;

/** Parameters are put in after the name is cut at its dots, so no value can choose another schema. */
export function tableNameOf(session: Session, template: string, vendor: Vendor): TableName {
  const written = template.match(PART) ?? [];
  const parts = written.map((part) => {
    if (/^["`]/.test(part)) return session.text(part.slice(1, -1).replaceAll('""', '"'));
    const name = session.text(part);
    return vendor === "postgres" ? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : name;
  });
  if (written.join(".") !== template || parts.length > 2 || parts.some((part) => !part || part.includes("\0")))
    throw new JobFailure("InvalidTable", `${quote(session.text(template))} is not TABLE or SCHEMA.TABLE.`);
  return parts;
}
