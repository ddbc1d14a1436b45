import { QueryFailure } from "../engine.ts";
import type { Engine } from "../engine.ts";
import { literal } from "../records.ts";
import { isCode, tokensOf } from "../sql/template.ts";
import type { Token } from "../sql/template.ts";

// DuckDB's plan of a statement, before it is optimised. Names, stars, views and macros are resolved in it, and an
// expression refers to a column of the operator below by its position.

export interface BoundType {
  id: string;
  type_info?: { child_types?: { first: string }[]; alias?: string; scale?: number };
}

export interface Ordering {
  expression: Expression;
}

interface Named {
  path: string[];
}

export interface Expression {
  expression_class: string;
  type: string;
  return_type?: BoundType;
  alias?: string;
  index?: number;
  binding?: { table_index: number; column_index: number };
  value?: { type: BoundType; is_null: boolean; value?: unknown };
  qname?: Named;
  child?: Expression;
  children?: Expression[];
  case_checks?: { when_expr: Expression; then_expr: Expression }[];
  else_expr?: Expression;
  lambda_expr?: Expression;
  parameter_count?: number;
  filter?: Expression;
  aggregate_type?: string;
  distinct?: boolean;
  partitions?: Expression[];
  orders?: Ordering[];
  arg_orders?: Ordering[];
  order_bys?: { orders: Ordering[] };
}

export interface TableInfo {
  qualified_name: Named;
  columns?: { columns?: { name: string; type: BoundType }[] };
  new_table_name?: string;
  old_name?: string;
  new_name?: string;
}

export interface Change {
  condition?: Expression;
  /** For an UPDATE: the columns that the expressions go to. */
  columns?: number[];
  expressions?: Expression[];
}

export interface Operator extends Change {
  type: string;
  children?: Operator[];
  table_index?: number;
  cte_index?: number;
  ctename?: string;
  names?: string[];
  returned_types?: BoundType[];
  chunk_types?: BoundType[];
  column_indexes?: { index: number }[];
  projected_input?: number[];
  function_data?: { qualified_name?: Named };
  groups?: Expression[];
  grouping_functions?: unknown[];
  orders?: Ordering[];
  distinct_targets?: Expression[];
  join_type?: string;
  conditions?: { left: Expression; right?: Expression; comparison: string }[];
  projection_map?: number[];
  left_projection_map?: number[];
  right_projection_map?: number[];
  bound_pivot?: { group_count: number; types: BoundType[] };
  info?: TableInfo;
  table_info?: TableInfo;
  actions?: { value: Change[] }[];
}

/** Undefined if DuckDB gives no plan. Running the statement then says what is wrong with it. */
export async function boundQueryOf(
  engine: Engine,
  statement: string,
  pivoted: string[] = [],
): Promise<Operator | undefined> {
  const fixed = withFixedPivots(statement, pivoted);
  const forms = [fixed, withFixedPivots(statement, pivoted, true)];
  let faults = "";
  for (const sql of new Set([...forms.map(withMarkedCasts), ...forms])) {
    const [row] = await engine
      .rows<{ json: string }>(
        `SELECT json_serialize_plan(${literal(sql)}, skip_null := true, optimize := false) AS json`,
      )
      .catch((error: Error) => (error instanceof QueryFailure ? [] : Promise.reject(error)));
    const { plans = [], error_message = "" } = JSON.parse(row?.json ?? "{}") as Answer;
    if (plans[0]) return plans[0];
    faults += error_message;
  }
  // The query may name a column that a PIVOT will find, as `north` or as `north_total`.
  const [, name] = /column (?:named )?"([^"]+)"/.exec(faults) ?? [];
  const value = [name, name?.replace(/_[^_]*$/, "")].find((each) => each && !pivoted.includes(each));
  return value && fixed !== statement ? boundQueryOf(engine, statement, [...pivoted, value]) : undefined;
}

interface Answer {
  plans?: Operator[];
  error_message?: string;
}

/** The type through which `withMarkedCasts` sends a value. */
export const CAST_MARK = "VARIANT";

/** Gives each token that is not a space or a comment to `rewrite`, with the word before the brackets that it is in. */
function rewritten(
  sql: string,
  rewrite: (text: string, around: { last: string; callers: string[] }) => string,
): string {
  const around = { last: "", callers: [] as string[] };
  const write = (token: Token): string => {
    const { text } = token;
    if (!isCode(token)) return text;
    const result = rewrite(text, around);
    if (/^[([{]$/.test(text)) around.callers.push(around.last);
    if (/^[)\]}]$/.test(text)) around.callers.pop();
    around.last = text.toLowerCase();
    return result;
  };
  return [...tokensOf(sql, "duckdb")].map(write).join("");
}

/** A plan leaves out a cast that changes nothing, and does not tell the user's casts from DuckDB's own. */
export function withMarkedCasts(sql: string): string {
  const isCast = (word = ""): boolean => word === "cast" || word === "try_cast";
  return rewritten(sql, (text, { last, callers }) => {
    if (text === ":" && last === ":") return `:${CAST_MARK}::`;
    if (text === "(" && isCast(last)) return "(CAST(";
    return text.toLowerCase() === "as" && isCast(callers.at(-1)) ? `AS ${CAST_MARK}) AS` : text;
  });
}

const AFTER_PIVOT_COLUMN = /^(,|\)|using|group|order|limit)$/;

/**
 * A PIVOT that finds its columns in the data has no plan, so it is given these. `inBrackets` suits one that is on an
 * expression, such as `id % 2` or `name IN (SELECT ...)`.
 */
function withFixedPivots(sql: string, values: readonly string[], inBrackets = false): string {
  if (!/pivot/i.test(sql)) return sql;
  const open: { depth: number; lacksList?: boolean }[] = [];
  const rewrite = (text: string, { last, callers }: { last: string; callers: string[] }): string => {
    const [word, pivot] = [text.toLowerCase(), open.at(-1)];
    if (last === "pivot" || last === "pivot_wider") open.push({ depth: callers.length });
    if (pivot?.depth !== callers.length) return text;
    const [opening, closing] = inBrackets ? [" (", ")"] : ["", ""];
    if (word === "on" || (word === "in" && !inBrackets)) pivot.lacksList = word === "on";
    if (word === "on") return text + opening;
    if (word === "join") pivot.lacksList = false;
    if (!AFTER_PIVOT_COLUMN.test(word)) return text;
    const list = pivot.lacksList ? `${closing} IN (${["NULL", ...values.map(literal)].join(", ")}) ` : "";
    if (word === ",") pivot.lacksList = true;
    else open.pop();
    return list + text + (word === "," ? opening : "");
  };
  return rewritten(`${sql}\n)`, rewrite).replace(/\n?\)$/, "");
}
