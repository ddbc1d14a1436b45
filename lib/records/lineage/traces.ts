import { literal, valueOf } from "../records.ts";
import type { Column } from "../records.ts";
import { CAST_MARK } from "./bound-query.ts";
import type { BoundType, Expression, Ordering } from "./bound-query.ts";
import { INTERPOLATES } from "./medians.ts";

// Follows the columns of a query's inputs through its expressions.

/** A column of an input. There is one object for each. */
export interface Origin {
  input: number;
  column: Column;
  /** SQL for a value inside a column of JSON, if only that is meant. */
  part?: string;
}

export interface Copy {
  origin: Origin;
  /** Copies with the same one come from the same record. */
  scan: string;
  /** A number that has been cast to text. */
  isText?: boolean;
}

/** What is known of a value in a plan. */
export interface Trace {
  /** All that it is computed from. */
  from: readonly Origin[];
  /** The uncertain columns whose text it is, or holds. */
  uncertainColumns: readonly Origin[];
  /** The columns whose values it has unchanged. */
  copies: readonly Copy[];
  isScaleOpen: boolean;
  /** A value from outside a correlated subquery, which DuckDB groups and joins by for its own ends. */
  isOuter?: boolean;
  /** It only tells whether conditions hold. */
  isFlag?: boolean;
  /** Of a struct. */
  fields?: readonly Trace[];
}

/** What a statement does with its inputs. */
export interface Uses {
  /** The uncertain columns that are sorted or compared by their text. */
  ordered: Set<Origin>;
  /** The columns whose text is cast to a number as it stands. */
  parsed: Set<Origin>;
  /** The JSON that DuckDB casts to the type of a number beside it, with the decimal places of that type. */
  narrowed: [Origin, number][];
  /** What it takes medians of: decimals with the places of their batch, other numbers, or other values. */
  medians: Set<"open" | "number" | "other">;
  /** Each key by which records are grouped or paired, and for each of its parts the columns that meet in it. */
  keys: (readonly Copy[])[][];
}

export const UNKNOWN: Trace = { from: [], uncertainColumns: [], copies: [], isScaleOpen: false };

export function merged(traces: readonly (Trace | undefined)[]): Trace {
  const all = traces.filter((trace): trace is Trace => trace !== undefined && trace !== UNKNOWN);
  if (all.length < 2) return all[0] ?? UNKNOWN;
  return {
    from: [...new Set(all.flatMap(({ from }) => from))],
    uncertainColumns: [...new Set(all.flatMap(({ uncertainColumns }) => uncertainColumns))],
    copies: [...new Map(all.flatMap(({ copies }) => copies.map((copy) => [copy.origin, copy] as const))).values()],
    isScaleOpen: all.some(({ isScaleOpen }) => isScaleOpen),
  };
}

const isNested = (type?: BoundType): boolean => /^(LIST|ARRAY|STRUCT|TUPLE|MAP|UNION|VARIANT)$/.test(type?.id ?? "");
const isNumber = (type?: BoundType): boolean => /INT$|^(INTEGER|DECIMAL|FLOAT|DOUBLE)$/.test(type?.id ?? "");
export const holdsText = (type?: BoundType): boolean => type?.id === "VARCHAR" || isNested(type);

export const IS_ORDER = /^COMPARE_(LESS|GREATER|(NOT_)?BETWEEN)/;
/** Values that are tested for a difference, as in `old.price <> new.price`, are no key. */
export const IS_EQUALITY = /^COMPARE_(EQUAL|NOT_DISTINCT_FROM)$/;
const RANKS_FIRST = /^(min|max|median|\w*quantile\w*|(list_|array_)?(reverse_)?(sort|grade_up))$/;
const RANKS_SECOND = /^(arg_?(min|max)\w*|(min|max)_by)$/;
const RANKS_ALL = /^(least|greatest|\w+_sort_key)$/;
const AGGREGATES_LIST = /^((list|array)_aggr(egate)?|aggregate)$/;
/** After these, a number or a date is still one. Others, such as lpad and substr, are how users put it in order. */
const TIDIES = /^([lr]?trim|[ul]case|upper|lower|replace|translate|strip_accents|nfc_normalize)$/;
/** These give the value of their first argument, from one of the records. */
const PICKS = /^(first|last|any_value|arbitrary|lag|lead|(first|last|nth)_value|arg_?(min|max)\w*|(min|max)_by)$/;
const EXTRACTS_JSON = /^(->>?|json_extract(_string|_path(_text)?)?|json_value)$/;
const HAS_OWN_SCALE = /^(count\w*|approx_count_distinct|sign|(str)?len(gth)?|\w*hash)$/;

const nameOf = ({ qname, type }: Expression): string => qname?.path.at(-1) ?? type.replace("WINDOW_", "").toLowerCase();

export class Tracer {
  readonly uses: Uses = { ordered: new Set(), parsed: new Set(), narrowed: [], medians: new Set(), keys: [] };
  /** Below a table function, a column is named by the number of the operator that gives it. */
  protected readonly numbered = new Map<number | undefined, readonly Trace[]>();

  constructor(private readonly hasEmptyInput: boolean) {}

  /** `row` has the columns that the expression can refer to. */
  trace(expression: Expression, row: readonly Trace[]): Trace {
    const { expression_class: kind, type, index = -1, binding, case_checks: checks = [] } = expression;
    const of = (each?: Expression): Trace => (each ? this.trace(each, row) : UNKNOWN);
    if (kind === "BOUND_REF") return row[index] ?? UNKNOWN;
    if (binding) return this.numbered.get(binding.table_index)?.[binding.column_index] ?? UNKNOWN;
    if (this.hasEmptyInput && isFolded(expression)) return { ...UNKNOWN, isScaleOpen: true };
    if (type === "CASE_EXPR") {
      const value = merged([...checks.map((check) => of(check.then_expr)), of(expression.else_expr)]);
      const { from } = merged([value, ...checks.map((check) => of(check.when_expr))]);
      return { ...value, from, isFlag: value.from.length === 0 };
    }
    const given = this.arguments(expression, row);
    if (type === "OPERATOR_CAST" && isNumber(expression.return_type)) this.toNumber(expression, given[0] ?? UNKNOWN);
    if (type === "OPERATOR_CAST") return cast(expression, given[0] ?? UNKNOWN);
    if (["OPERATOR_COALESCE", "OPERATOR_TRY", "BOUND_UNNEST"].includes(type)) return merged(given);

    this.order(ranked(expression, given));
    const [left, right] = given;
    if (INTERPOLATES.test(nameOf(expression))) {
      const taken = expression.children?.[0]?.return_type;
      this.uses.medians.add(
        taken?.id === "DECIMAL" && left?.isScaleOpen ? "open" : isNumber(taken) ? "number" : "other",
      );
    }
    if (IS_EQUALITY.test(type) && left && right && areOfTwoRecords(left, right)) this.pair([[left, right]]);
    of(expression.filter);
    for (const orders of [expression.orders, expression.arg_orders, expression.order_bys?.orders])
      this.sort(orders, row);
    this.group(expression.partitions?.map(of) ?? []);
    if (expression.aggregate_type === "DISTINCT" || expression.distinct) this.group(given);
    return resultOf(expression, given);
  }

  order(traces: readonly Trace[]): void {
    for (const origin of traces.flatMap(({ uncertainColumns }) => uncertainColumns)) this.uses.ordered.add(origin);
  }

  /** After a key that is computed from it, as in `try_cast(a AS INT), a`, a text only breaks ties. */
  sort(orders: readonly Ordering[] = [], row: readonly Trace[]): void {
    const settled = new Set<Origin>();
    for (const { expression } of orders) {
      const key = this.trace(expression, row);
      this.order([{ ...key, uncertainColumns: key.uncertainColumns.filter((origin) => !settled.has(origin)) }]);
      if (!key.isFlag) for (const origin of key.from) settled.add(origin);
    }
  }

  group(key: readonly Trace[]): void {
    this.pair(key.flatMap((part) => (part.isOuter ? [] : [[part]])));
  }

  /** A column that is compared with a computed value, as in `amount = max(amount)`, is a measure and no key. */
  pair(key: readonly (readonly Trace[])[]): void {
    const parts = key
      .filter((sides) => sides.every(({ from, copies }) => from.length === 0 || copies.length > 0))
      .map((sides) => sides.flatMap(({ copies }) => copies));
    if (parts.some((copies) => copies.length > 0)) this.uses.keys.push(parts);
  }

  private toNumber(
    { return_type: type, children: [inner] = [] }: Expression,
    { copies, uncertainColumns }: Trace,
  ): void {
    for (const { origin } of copies) if (origin.column.typeWarning) this.uses.parsed.add(origin);
    if (inner?.return_type?.type_info?.alias !== "JSON" || /FLOAT|DOUBLE/.test(type?.id ?? "")) return;
    for (const origin of uncertainColumns) this.uses.narrowed.push([origin, type?.type_info?.scale ?? 0]);
  }

  /** A lambda refers to elements of the list before it, and then to the arguments after it. */
  private arguments({ child, children = child ? [child] : [] }: Expression, row: readonly Trace[]): Trace[] {
    const given = children.map((each) => this.trace(each, row));
    const element = { ...(given[0] ?? UNKNOWN), copies: [] };
    return children.map(({ lambda_expr: body, parameter_count: count = 1 }, i) =>
      body ? this.trace(body, [...Array<Trace>(count).fill(element), ...given.slice(i + 1)]) : (given[i] as Trace),
    );
  }
}

interface Located extends Expression {
  query_location?: number;
  query_location_length?: number;
}

/**
 * DuckDB works out `amount * 1.1` beforehand if the column holds nothing. Other NULLs have no type, and either take up
 * their four letters or, like that of a missing ELSE, have no position in the query.
 */
function isFolded({ value, query_location: position, query_location_length: length }: Located): boolean {
  if (!value?.is_null) return false;
  return /INT|DECIMAL/.test(value.type.id) || (Number.isSafeInteger(position) && length !== "NULL".length);
}

const areOfTwoRecords = (a: Trace, b: Trace): boolean =>
  a.copies.some((left) => b.copies.some((right) => left.scan !== right.scan));

/** The user's own cast says what a value is. But as text, 1.1 would still have become 1.10. */
function cast({ return_type: type, children: [inner] = [] }: Expression, value: Trace): Trace {
  const copies = type?.id === "VARCHAR" ? value.copies : [];
  const texts = copies.map((copy) => (copy.origin.column.type === "VARCHAR" ? copy : { ...copy, isText: true }));
  if (inner?.return_type?.id !== CAST_MARK)
    return {
      ...value,
      uncertainColumns: holdsText(type) ? value.uncertainColumns : [],
      copies: texts.length > 0 ? texts : value.copies,
    };
  return { ...UNKNOWN, from: value.from, isFlag: value.isFlag, copies: texts.filter(({ isText }) => isText) };
}

/** The arguments that are put in order. */
function ranked(expression: Expression, given: readonly Trace[]): readonly Trace[] {
  const name = nameOf(expression);
  if (IS_ORDER.test(expression.type) || RANKS_ALL.test(name)) return given;
  if (RANKS_SECOND.test(name)) return given.slice(1, 2);
  const applied = AGGREGATES_LIST.test(name) ? String(expression.children?.[1]?.value?.value).toLowerCase() : name;
  return RANKS_FIRST.test(applied) ? given.slice(0, 1) : [];
}

/** DuckDB ranks a number inside JSON, as in `user.age`, by its text. */
function partOf({ from, uncertainColumns, copies }: Trace, path: unknown): Trace {
  const wholes = [...copies.map(({ origin }) => origin), ...uncertainColumns.filter(({ part }) => part)];
  const parts = wholes.flatMap(({ input, column, part = valueOf(column) }) =>
    column.type === "JSON" && typeof path === "string"
      ? [{ input, column, part: `json_extract(${part}, ${literal(path)})::VARCHAR` }]
      : [],
  );
  return { ...UNKNOWN, from, uncertainColumns: parts };
}

function resultOf(expression: Expression, given: readonly Trace[]): Trace {
  const { expression_class: kind, return_type: type, children = [] } = expression;
  const [name, all, first = UNKNOWN] = [nameOf(expression), merged(given), given[0]];
  if (PICKS.test(name)) return { ...first, from: all.from };
  if (name === "struct_extract" && first.fields) {
    const wanted = String(children[1]?.value?.value).toLowerCase();
    const names = children[0]?.return_type?.type_info?.child_types?.map((field) => field.first.toLowerCase());
    return first.fields[names?.indexOf(wanted) ?? -1] ?? { ...first, fields: undefined };
  }
  if (EXTRACTS_JSON.test(name)) return partOf(first, children[1]?.value?.value);
  const passesText =
    kind === "BOUND_FUNCTION"
      ? TIDIES.test(name) || [type, children[0]?.return_type].some(isNested)
      : !/^(string_agg|group_concat|listagg)$/.test(name);
  const values = /^(list|array)_(transform|apply)$/.test(name) ? (given[1] ?? UNKNOWN) : all;
  // A pattern cleans a number, but may turn a date round.
  const cleaned = /^regexp_(replace|extract)$/.test(name)
    ? first.uncertainColumns.filter(({ column }) => !column.disorder)
    : [];
  return {
    from: all.from,
    uncertainColumns: passesText && holdsText(type) && !/split/.test(name) ? values.uncertainColumns : cleaned,
    copies: [],
    isScaleOpen:
      all.isScaleOpen && !HAS_OWN_SCALE.test(name) && !/^(BOOLEAN|VARCHAR|DATE|TIME.*)$/.test(type?.id ?? ""),
    isFlag: type?.id === "BOOLEAN",
    fields: name === "struct_pack" ? given : undefined,
  };
}
