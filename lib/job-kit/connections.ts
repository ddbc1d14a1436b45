import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import type { Connection } from "../environment/connections.ts";
import { JobFailure } from "./failure.ts";
import type { JobTools } from "./job-type.ts";
import type { JobRequest } from "./request.ts";
import { loginFrom } from "./secrets/login.ts";
import type { Login } from "./secrets/login.ts";
import { readSecret } from "./secrets/secrets.ts";

/** A connection to a database. */
export function connectionNamed({ island }: JobRequest, { services }: JobTools, name: string): Connection {
  const connection = services.grantsOf(island).connection(name);
  if (connection && "sftp" in connection)
    throw new JobFailure(
      "InvalidConnection",
      `The connection ${name} is an SFTP server, not a database. Name a file on it, as sftp://${name}/PATH.`,
    );
  if (connection) return connection;
  throw new JobFailure(
    "UnknownConnection",
    `This environment grants the island ${island} no connection ${name}. Add it to the island's \`connections\`.`,
  );
}

/** As libpq and MySQL's own clients spell them. */
const TLS_OPTIONS = {
  postgres: { mode: "sslmode", none: "disable", unverified: "require", verified: "verify-full", ca: "sslrootcert" },
  mysql: { mode: "ssl-mode", none: "DISABLED", unverified: "REQUIRED", verified: "VERIFY_IDENTITY", ca: "ssl-ca" },
};

/** It says how to use TLS, since a driver's own default would not check the server, as Stepyard's does. */
async function urlOf(
  { vendor, host, port, user, password, database = "", tls }: Login,
  caFile: string,
): Promise<string> {
  const words = TLS_OPTIONS[vendor];
  let options = `${words.mode}=${!tls ? words.none : tls.rejectUnauthorized ? words.verified : words.unverified}`;
  if (tls?.rejectUnauthorized) {
    await writeFile(caFile, (tls.ca ?? rootCertificates).join("\n"));
    options += `&${words.ca}=${encodeURIComponent(caFile)}`;
  }
  const who = [user, ...(password ? [password] : [])].map(encodeURIComponent).join(":");
  const where = `${host.includes(":") ? `[${host}]` : host}:${port}/${encodeURIComponent(database)}`;
  return `${vendor === "postgres" ? "postgresql" : "mysql"}://${who}@${where}?${options}`;
}

/** Gives each variable the URL of its connection, and has that hidden. Certificates are written to `folder`. */
export async function connectionUrls(
  connections: Record<string, string>,
  folder: string,
  request: JobRequest,
  tools: JobTools,
): Promise<Record<string, string>> {
  const urls: Record<string, string> = {};
  for (const [variable, name] of Object.entries(connections)) {
    const connection = connectionNamed(request, tools, name);
    if (!("secret" in connection))
      throw new JobFailure(
        "InvalidConnection",
        `The connection ${name} is not PostgreSQL or MySQL, so it has no URL. Copy a DuckDB file with \`inputs\`.`,
      );
    const login = await loginFrom(
      await readSecret(tools.services, request.island, connection.secret),
      connection.secret,
    );
    urls[variable] = await urlOf(login, join(folder, `${name}.pem`));
    tools.hide(connection.secret, urls[variable]);
  }
  return urls;
}
