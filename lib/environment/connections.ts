import * as z from "zod";
import { nameSchema } from "../core/definition/name-schema.ts";
import { awsName, databaseName } from "./aws-name.ts";
import { hostKeysSchema } from "./host-keys.ts";

// What an environment may put behind the name of a connection.

/** PostgreSQL or MySQL. The secret, one of the island's, holds the address and the login, and so says which. */
const server = z.strictObject({ secret: nameSchema });

/** A DuckDB database in a file. */
const duckdb = z.strictObject({ duckdb: z.string().min(1) });

/** The workgroup says where results go. `databases` are those that queries may use besides the default one. */
const athena = z.strictObject({
  workgroup: awsName("the name of a workgroup"),
  database: databaseName,
  databases: z.array(databaseName).optional(),
});
export type AthenaConnection = z.output<typeof athena>;

/** Through the Data API. With no `secret`, the job role logs in as itself. */
const redshift = z
  .strictObject({
    cluster: awsName("the identifier of a cluster").optional(),
    // IAM knows a serverless workgroup only by its id, which is in its ARN.
    workgroup: z
      .string()
      .regex(/^arn:[\w-]+:redshift-serverless:[\w-]+:\d{12}:workgroup\/[\w-]+$/, {
        error: "This is not the ARN of a workgroup.\nIt ends with workgroup/ID.",
      })
      .optional(),
    database: databaseName,
    secret: nameSchema.optional(),
  })
  .refine(({ cluster, workgroup }) => (cluster === undefined) !== (workgroup === undefined), {
    error: "This does not say where Redshift is.\nGive either `cluster` or `workgroup`.",
  });
export type RedshiftConnection = z.output<typeof redshift>;

/** A server for the files at `sftp://ALIAS/PATH`. The secret, one of the island's, holds a private key or a password. */
const sftp = z.strictObject({
  host: z.string().regex(/^([\w.-]+|[\da-fA-F]*(:[\da-fA-F.]*){2,})$/, {
    error: "This is not a host.\nWrite it like sftp.example.com, with no sftp://, user or port.",
  }),
  port: z.int().min(1).max(65535).optional(),
  user: z.string().min(1),
  secret: nameSchema,
  /** The server must have one of these keys. @example "ssh-ed25519 AAAAC3Nz..." */
  hostKey: hostKeysSchema,
  /** The folder at which paths start, and which they cannot leave. Without it, they start where the login does. */
  root: z.string().min(1).optional(),
});
export type SftpConnection = z.output<typeof sftp>;

/** By the one key that each has. */
export const CONNECTION_KINDS = {
  secret: server,
  duckdb,
  athena: z.strictObject({ athena }),
  redshift: z.strictObject({ redshift }),
  sftp: z.strictObject({ sftp }),
};

export const connectionSchema = z.union(Object.values(CONNECTION_KINDS));

export type Connection = z.output<typeof connectionSchema>;

/** The alias of the secret that it logs in with. */
export function secretOf(connection: Connection): string | undefined {
  if ("secret" in connection) return connection.secret;
  return "sftp" in connection
    ? connection.sftp.secret
    : "redshift" in connection
      ? connection.redshift.secret
      : undefined;
}
