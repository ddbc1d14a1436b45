import { oneLine } from "../../base/problems.ts";
import { JobFailure, NOT_YET } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { listOf } from "../../records/files/json/writer.ts";
import { withSession } from "../../records/session.ts";
import { readRecords } from "../../records/transfer/transfer.ts";

/** Flags are often kept as text, and decimals may come as text. */
const FALSE_TEXT = /^\s*(false|-?0+(\.0*)?)\s*$/i;

/** It is read as a source is, so it can only be one statement that changes nothing. */
export function lookAtQuery(
  source: { connection: string; query: string },
  request: JobRequest,
  tools: JobTools,
): Promise<string> {
  return withSession(request, tools, [source], async (session) => {
    const { sql, columns } = await readRecords(session, source);
    const list = await listOf(session.engine, { sql: `FROM (${sql}) LIMIT 1`, columns }, "The query's first row");
    const [row] = JSON.parse(list) as Record<string, unknown>[];
    if (!row) throw new JobFailure(NOT_YET, "The query gave no row.");
    const value = row[columns[0]?.name ?? ""] ?? null;
    if (!value || (typeof value === "string" && FALSE_TEXT.test(value)))
      throw new JobFailure(NOT_YET, `The query gave ${oneLine(JSON.stringify(value), 60)}.`);
    return `{"row":${list.slice(1, -1)}}`;
  });
}
