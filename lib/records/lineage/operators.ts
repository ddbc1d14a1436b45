import { EMPTY_TYPE } from "../records.ts";
import type { Change, Expression, Operator, TableInfo } from "./bound-query.ts";
import { holdsText, IS_EQUALITY, IS_ORDER, merged, Tracer, UNKNOWN } from "./traces.ts";
import type { Trace } from "./traces.ts";

// Follows the columns of a query's inputs through the operators of its plan, and into the tables that it writes.

/** The columns that an operator gives. */
type Row = readonly Trace[];

/** What is known of the columns of tables, by their names in lower case. It lasts for a script. */
export type Tables = Map<string, Map<string, Trace>>;

const idOf = (path: readonly string[] = []): string => JSON.stringify(path).toLowerCase();
const picked = (row: Row, positions: readonly number[] = []): Row =>
  positions.length > 0 ? positions.map((i) => row[i] ?? UNKNOWN) : row;
const sideBySide = (rows: readonly Row[]): Trace[][] =>
  (rows[0] ?? []).map((_, i) => rows.map((row) => row[i] ?? UNKNOWN));

/** Each reading of a table or a CTE gives other records. */
const scanned = (row: Row, { table_index: reading }: Operator): Row =>
  row.map((trace) => ({
    ...trace,
    copies: trace.copies.map((copy) => ({ ...copy, scan: `${reading} ${copy.scan}` })),
  }));

/** DuckDB joins the results of a correlated subquery back by the values that it was run for. */
function returnsToItself(sides: readonly Trace[]): boolean {
  const sources = sides.map(({ copies }) =>
    copies.map(({ origin, scan }) => `${origin.input} ${origin.column.name} ${scan.trim().split(" ").at(-1)}`).join(),
  );
  return sides.some(({ isOuter }) => isOuter) && sources[0] === sources[1];
}

export class QueryTracer extends Tracer {
  private readonly ctes = new Map<number | undefined, Row>();

  constructor(
    /** The columns of the inputs, by the aliases that mark them in a plan. */
    private readonly marked: ReadonlyMap<string | undefined, Trace>,
    private readonly tables: Tables,
  ) {
    super([...marked.values()].some(({ from }) => from.some(({ column }) => column.type === EMPTY_TYPE)));
  }

  rowOf(operator: Operator): Row {
    const row = this.outputOf(operator);
    this.numbered.set(operator.table_index, row);
    return row;
  }

  private outputOf(operator: Operator): Row {
    const type = operator.type.replace("LOGICAL_", "");
    if (type === "MATERIALIZED_CTE" || type === "RECURSIVE_CTE") return this.cte(operator, type === "RECURSIVE_CTE");
    const rows = (operator.children ?? []).map((child) => this.rowOf(child));
    const [below = []] = rows;
    const over = (expressions: readonly Expression[] = []): Row => expressions.map((each) => this.trace(each, below));
    switch (type) {
      case "GET":
        return this.read(operator, below);
      case "CTE_REF":
        return scanned(this.ctes.get(operator.cte_index) ?? [], operator);
      case "DUMMY_SCAN":
        return [UNKNOWN];
      case "CHUNK_GET":
      case "DELIM_GET":
        return operator.chunk_types?.map(() => UNKNOWN) ?? [];
      case "EXPRESSION_GET":
        return sideBySide((operator.expressions as unknown as Expression[][]).map(over)).map(merged);
      case "PROJECTION":
        return (operator.expressions ?? []).flatMap((each) => {
          const input = this.marked.get(each.alias);
          return input ? scanned([input], operator) : this.trace(each, below);
        });
      case "WINDOW":
      case "UNNEST":
        return [...below, ...over(operator.expressions)];
      case "FILTER":
        this.conditions(operator.expressions ?? [], below);
        return picked(below, operator.projection_map);
      case "AGGREGATE_AND_GROUP_BY": {
        const groups = over(operator.groups);
        this.group(groups);
        return [...groups, ...over(operator.expressions), ...(operator.grouping_functions ?? []).map(() => UNKNOWN)];
      }
      case "DISTINCT":
        this.group(over(operator.distinct_targets));
        return below;
      case "ORDER_BY":
        this.sort(operator.orders, below);
        return below;
      case "UNION":
        return sideBySide(rows).map(merged);
      case "EXCEPT":
      case "INTERSECT":
        this.pair(sideBySide(rows));
        return below;
      case "PIVOT": {
        const { group_count: groups = 0, types = [] } = operator.bound_pivot ?? {};
        return types.map((_, i) => (i < groups ? (below[i] ?? UNKNOWN) : merged(below.slice(groups, -1))));
      }
      case "CREATE_TABLE":
        return this.create(operator.info as TableInfo, below);
      case "ALTER":
        return this.rename(operator.info as TableInfo);
      case "INSERT":
        return this.write(operator, [below.entries()]);
      case "UPDATE":
      case "DELETE":
      case "MERGE_INTO": {
        const changes = operator.actions?.flatMap(({ value }) => value) ?? (type === "UPDATE" ? [operator] : []);
        return this.write(
          operator,
          changes.map((change) => this.changed(change, below)),
        );
      }
      default:
        return rows.length === 2 ? this.join(operator, below, rows[1] as Row) : below;
    }
  }

  private cte({ ctename = "", table_index: id, children = [] }: Operator, isRecursive: boolean): Row {
    const [body, rest] = children as [Operator, Operator];
    const keys = this.uses.keys.length;
    let row = this.rowOf(body);
    if (ctename.startsWith("__duckdb_delim_dedup")) {
      this.uses.keys.length = keys;
      row = row.map((trace) => ({ ...trace, isOuter: true }));
    }
    this.ctes.set(id, row);
    if (!isRecursive) return this.rowOf(rest);
    this.ctes.set(id, sideBySide([row, this.rowOf(rest)]).map(merged));
    return sideBySide([row, this.rowOf(rest)]).map(merged);
  }

  /** A table, or a function such as unnest, which has its arguments below it. */
  private read(operator: Operator, below: Row): Row {
    const { function_data: table, names = [], returned_types: types = [], column_indexes: wanted = [] } = operator;
    const known = this.tables.get(idOf(table?.qualified_name?.path));
    const passed = operator.projected_input?.map((i) => below[i] ?? UNKNOWN) ?? [];
    const made = { ...merged(below.slice(0, 1)), copies: [] };
    const row = (wanted.length > 0 ? wanted : [{ index: -1 }]).map(({ index }) => {
      const trace = known?.get(names[index]?.toLowerCase() ?? "") ?? made;
      return holdsText(types[index]) ? trace : { ...trace, uncertainColumns: [] };
    });
    return [...scanned(row, operator), ...passed];
  }

  /** Equalities that must all hold are the parts of one key. */
  private conditions(expressions: readonly Expression[], row: Row): void {
    const keys = this.uses.keys.length;
    for (const each of expressions) this.trace(each, row);
    this.uses.keys.push(this.uses.keys.splice(keys).flat());
  }

  private join(operator: Operator, left: Row, right: Row): Row {
    const { join_type: kind = "", conditions = [], condition } = operator;
    const key: Trace[][] = [];
    const others = condition ? [condition] : [];
    for (const each of conditions) {
      const sides = each.right && [this.trace(each.left, left), this.trace(each.right, right)];
      if (!sides) others.push(each.left);
      else if (IS_ORDER.test(each.comparison)) this.order(sides);
      else if (each.comparison === "COMPARE_NOT_DISTINCT_FROM" && returnsToItself(sides)) continue;
      else if (IS_EQUALITY.test(each.comparison)) key.push(sides);
    }
    this.pair(key);
    this.conditions(others, [...left, ...right]);
    const [first, second] = [picked(left, operator.left_projection_map), picked(right, operator.right_projection_map)];
    if (kind === "MARK") return [...first, UNKNOWN];
    if (kind === "SEMI" || kind === "ANTI") return first;
    return kind.startsWith("RIGHT_") ? second : [...first, ...second];
  }

  private create({ qualified_name: name, columns }: TableInfo, row: Row): Row {
    const names = columns?.columns?.map((column) => column.name.toLowerCase()) ?? [];
    const known = this.tables.get(idOf(name.path)) ?? new Map<string, Trace>();
    for (const [i, column] of names.entries()) known.set(column, row[i] ?? UNKNOWN);
    this.tables.set(idOf(name.path), known);
    return [];
  }

  private rename({ qualified_name: name, new_table_name: table, old_name: from, new_name: to }: TableInfo): Row {
    const known = this.tables.get(idOf(name?.path));
    if (known && table) this.tables.set(idOf([...name.path.slice(0, -1), table]), known);
    if (known && from && to) known.set(to.toLowerCase(), known.get(from.toLowerCase()) ?? UNKNOWN);
    return [];
  }

  private changed({ condition, columns = [], expressions = [] }: Change, row: Row): [number, Trace][] {
    if (condition) this.trace(condition, row);
    return expressions.map((each, i) => [columns[i] ?? i, this.trace(each, row)]);
  }

  /** The table has declared its types, so only the type warning of a text goes with a value. Gives what RETURNING sees. */
  private write({ table_info: table }: Operator, changes: readonly Iterable<[number, Trace]>[]): Row {
    const id = idOf(table?.qualified_name.path);
    const known = this.tables.get(id) ?? new Map<string, Trace>();
    const columns = table?.columns?.columns ?? [];
    for (const [i, { from, uncertainColumns }] of changes.flatMap((change) => [...change])) {
      const { name = "", type } = columns[i] ?? {};
      if (holdsText(type))
        known.set(name.toLowerCase(), merged([known.get(name.toLowerCase()), { ...UNKNOWN, from, uncertainColumns }]));
    }
    this.tables.set(id, known);
    return columns.map(({ name }) => known.get(name.toLowerCase()) ?? UNKNOWN);
  }
}
