import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import {
  BatchExecuteStatementCommand,
  CancelStatementCommand,
  DescribeStatementCommand,
  ExecuteStatementCommand,
  paginateGetStatementResult,
  RedshiftDataClient,
} from "@aws-sdk/client-redshift-data";
import type { ExecuteStatementInput, Field } from "@aws-sdk/client-redshift-data";
import type { ResultPage } from "./athena.ts";
import type { ClientOptions } from "./connection.ts";
import { unless } from "./errors.ts";

export type RedshiftTarget = Pick<
  ExecuteStatementInput,
  "ClusterIdentifier" | "WorkgroupName" | "Database" | "SecretArn" | "ClientToken" | "StatementName"
>;

export interface Statement {
  status: string;
  error?: string;
  /** Of a batch, its last statement. */
  last: { id: string; hasRows: boolean; changed: number };
}

function textOf({ isNull, stringValue, booleanValue, doubleValue, blobValue }: Field): string | null {
  if (isNull) return null;
  return blobValue ? Buffer.from(blobValue).toString("base64") : String(stringValue ?? booleanValue ?? doubleValue);
}

/** The Redshift Data API. */
export class Redshift {
  private readonly client: RedshiftDataClient;

  constructor(options: ClientOptions) {
    this.client = new RedshiftDataClient(options);
    // The SDK would read a BIGINT as a double, and round it. Inside a value the quotes are escaped, and do not match.
    this.client.middlewareStack.add(
      (next, { commandName }) =>
        async (call) => {
          const answer = await next(call);
          if (commandName !== "GetStatementResultCommand") return answer;
          const response = answer.response as { body: Uint8Array | Readable };
          const bytes = response.body instanceof Readable ? await buffer(response.body) : Buffer.from(response.body);
          response.body = Buffer.from(bytes.toString().replace(/"longValue"\s*:\s*(-?\d+)/g, '"stringValue":"$1"'));
          return answer;
        },
      { step: "deserialize", priority: "low" },
    );
  }

  /** A batch is one transaction. A single statement is sent alone, since some, such as VACUUM, cannot be in one. */
  async start(target: RedshiftTarget, Sqls: string[]): Promise<string> {
    const { Id } = await (Sqls.length === 1
      ? this.client.send(new ExecuteStatementCommand({ ...target, Sql: Sqls[0] }))
      : this.client.send(new BatchExecuteStatementCommand({ ...target, Sqls })));
    if (!Id) throw new Error("Redshift took a statement but gave no id.");
    return Id;
  }

  async describe(Id: string): Promise<Statement> {
    const found = await this.client.send(new DescribeStatementCommand({ Id }));
    const { Id: id = Id, HasResultSet = false, ResultRows = 0 } = found.SubStatements?.at(-1) ?? found;
    const last = { id, hasRows: HasResultSet, changed: Math.max(ResultRows, 0) };
    return { status: found.Status ?? "SUBMITTED", error: found.Error, last };
  }

  /** Redshift refuses to cancel a statement that has ended. */
  async cancel(Id: string): Promise<void> {
    await unless(["ValidationException"], this.client.send(new CancelStatementCommand({ Id })));
  }

  async *results(Id: string): AsyncGenerator<ResultPage> {
    let columns: ResultPage["columns"] | undefined;
    for await (const page of paginateGetStatementResult({ client: this.client }, { Id })) {
      columns ??= (page.ColumnMetadata ?? []).map(({ name = "", typeName = "" }) => ({ name, type: typeName }));
      yield { columns, rows: (page.Records ?? []).map((fields) => fields.map(textOf)) };
    }
  }
}
