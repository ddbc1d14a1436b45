import { JobFailure } from "../../job-kit/failure.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { refuseValues } from "../../job-kit/services/emr.ts";
import { fillSql, splitStatements, UnsafeValue } from "./template.ts";
import type { Dialect } from "./template.ts";

// SQL for the engines of other AWS services.

export function statementsOf(query: string, params: JobRequest["params"], dialect: Dialect): string[] {
  let statements: string[];
  try {
    statements = splitStatements(fillSql(query, params, dialect), dialect);
  } catch (error) {
    throw error instanceof UnsafeValue ? new JobFailure(error.name, error.message) : error;
  }
  if (statements.length === 0) throw new JobFailure("InvalidQuery", "The SQL holds no statement.");
  return statements;
}

/** The command-line clients cut a script into lines and statements before the engine reads its quotes. */
export function hiveStatementsOf(sql: string, params: JobRequest["params"]): string[] {
  refuseValues(sql, params, /[;\r\n]/, "a script");
  return statementsOf(sql, params, "spark");
}

/** A statement may end with a comment, which would swallow a semicolon on its line. */
export function scriptOf(statements: readonly string[]): string {
  return statements.map((statement) => `${statement}\n;\n`).join("");
}
