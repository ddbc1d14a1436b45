import { isRecord } from "../../core/definition/shape.ts";
import type { Engine } from "../../records/engine.ts";
import type { Records } from "../../records/records.ts";

// Counts the records on each edge without storing them or reading them twice. An edge is a filter that lets all pass,
// and DuckDB's profile of the statement says how many passed each filter.

const LABEL = "stepyard-edge-";

/**
 * These would move, merge or remove the filters, or drop records before one has seen them. Of the last two, one chooses
 * the side of a join to hold in memory, but takes any flat file to be empty; the other slows grouping after a join.
 */
const MEDDLERS =
  "filter_pushdown,filter_pullup,cte_filter_pusher,join_filter_pushdown,join_order,join_elimination,empty_result_pullup,common_subplan,partial_aggregate_pushdown,outer_join_simplification,build_side_probe_side,compressed_materialization";

/**
 * For the key of a join. From the range of a plain column on one side, DuckDB would make a filter for the other, and
 * put it before the edges.
 */
export function opaque(sql: string, condition = "true"): string {
  return `CASE WHEN current_query() <> '' AND ${condition} THEN ${sql} END`;
}

export class Counters {
  private readonly counts = new Map<number, number>();

  constructor(private readonly engine: Engine) {
    engine.around = (sql, run) => (sql.includes(LABEL) ? this.counting(run) : run());
  }

  /** DuckDB cannot work `current_query()` out beforehand, yet it costs nothing. */
  mark(edge: number, records: Records): Records {
    return { ...records, sql: `FROM (${records.sql}) WHERE current_query() <> '${LABEL}${edge}'` };
  }

  /** Undefined if no statement has read the edge. */
  of(edge: number): number | undefined {
    return this.counts.get(edge);
  }

  private async counting<T>(run: () => Promise<T>): Promise<T> {
    const { connection } = this.engine;
    await connection.run(`SET disabled_optimizers = '${MEDDLERS}'; SET enable_profiling = 'json'`);
    const result = await run();
    this.collect(await this.engine.profile());
    await connection.run("SET disabled_optimizers = ''; SET enable_profiling = 'no_output'");
    return result;
  }

  private collect(part: unknown): void {
    if (typeof part !== "object" || part === null) return;
    const { type, extra_info: details, intermediate_rows: rows } = part as Record<string, unknown>;
    const [, edge] =
      (type === "FILTER" && isRecord(details) && new RegExp(`${LABEL}(\\d+)`).exec(String(details.Expression))) || [];
    if (edge !== undefined) this.counts.set(Number(edge), Math.max(Number(rows), this.of(Number(edge)) ?? 0));
    for (const inner of Object.values(part)) this.collect(inner);
  }
}
