import { oneLine } from "../../../../base/problems.ts";
import { JobFailure } from "../../../../job-kit/failure.ts";
import { objectOf } from "../../../../records/files/json/writer.ts";
import type { Records } from "../../../../records/records.ts";
import type { Session } from "../../../../records/session.ts";

export async function failIfReached({ engine }: Session, message: string, inputs: readonly Records[]): Promise<void> {
  if (inputs.length === 0) throw new JobFailure("GraphFailed", message);
  for (const { sql, columns } of inputs) {
    const [found] = await engine.rows<{ count: string; example: string | null }>(
      `SELECT count(*) AS count, first(${objectOf(columns)}) AS example FROM (${sql})`,
    );
    if (found?.example)
      throw new JobFailure(
        "GraphFailed",
        `${message} Records that reached it: ${found.count}, such as ${oneLine(found.example, 500)}`,
      );
  }
}
