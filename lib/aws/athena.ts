import { AthenaClient, paginateGetQueryResults } from "@aws-sdk/client-athena";
import type { ClientOptions } from "./connection.ts";

/** A page of a query's result. Each value is the service's own text, so no number is rounded. */
export interface ResultPage {
  columns: { name: string; type: string }[];
  rows: (string | null)[][];
  /** The rows that a statement wrote. */
  changed?: number;
}

export class Athena {
  private readonly client: AthenaClient;

  constructor(options: ClientOptions) {
    this.client = new AthenaClient(options);
  }

  /** The result of a SELECT starts with a row of its column names, and that of SHOW or DESCRIBE does not. */
  async *results(QueryExecutionId: string, hasHeader: boolean): AsyncGenerator<ResultPage> {
    let isFirst = true;
    for await (const page of paginateGetQueryResults({ client: this.client }, { QueryExecutionId })) {
      const { Rows = [], ResultSetMetadata } = page.ResultSet ?? {};
      const columns = (ResultSetMetadata?.ColumnInfo ?? []).map(({ Name = "", Type = "" }) => ({
        name: Name,
        type: Type,
      }));
      const rows = Rows.map(({ Data = [] }) => Data.map(({ VarCharValue }) => VarCharValue ?? null));
      const isHeader = hasHeader && isFirst && columns.every(({ name }, i) => rows[0]?.[i] === name);
      yield { columns, rows: rows.slice(isHeader ? 1 : 0), changed: page.UpdateCount };
      isFirst = false;
    }
  }
}
