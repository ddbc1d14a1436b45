import { JobFailure } from "../../../../job-kit/failure.ts";
import { openDatabase } from "../../../../records/databases/open.ts";
import { statementsOf } from "../../../../records/databases/script.ts";
import { inOneTransaction } from "../../../../records/databases/statements.ts";
import type { Session } from "../../../../records/session.ts";
import { fillSql } from "../../../../records/sql/template.ts";

export async function execute(session: Session, connection: string, query: string): Promise<void> {
  const database = await openDatabase(session, connection, "write");
  // On what an earlier attempt has committed, a statement such as CREATE TABLE would fail.
  if (session.hasCommitted(database)) return;
  const { vendor } = database;
  const statements = inOneTransaction(statementsOf(fillSql(query, session.request.params, vendor), vendor), vendor);
  if (statements.length === 0) throw new JobFailure("InvalidQuery", "The query holds no statement.");
  for (const [i, statement] of statements.entries())
    await database.execute(statement, "none").catch((error: Error) => {
      if (statements.length > 1) session.tools.log(`Statement ${i + 1} of ${statements.length} failed.\n`);
      throw error;
    });
}
