import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { checkAllowed, innermost, wordsOf } from "../databases/statements.ts";
import type { Engine } from "../engine.ts";
import { EMPTY_TYPE, ident, isNumeric, MARK, valueOf, visible } from "../records.ts";
import type { Column, Records } from "../records.ts";
import { isFloat } from "../values/interpret.ts";
import { checkKey } from "../values/key-spellings.ts";
import type { CopiedColumn, Key } from "../values/key-spellings.ts";
import type { MixedColumn } from "../values/number-texts.ts";
import { mayMisorder, misorderOf } from "../values/text-order.ts";
import { boundQueryOf, withMarkedCasts } from "./bound-query.ts";
import type { Operator } from "./bound-query.ts";
import { withFloatMedians } from "./medians.ts";
import { QueryTracer } from "./operators.ts";
import type { Tables } from "./operators.ts";
import { UNKNOWN } from "./traces.ts";
import type { Copy, Origin, Trace, Uses } from "./traces.ts";

interface Input {
  records: Records;
  /** For messages. */
  where: string;
}

/** Adds to the columns of a statement's result what is known of those that they come from. */
export type Annotate = (columns: readonly Column[]) => CopiedColumn[];

export interface Checked {
  annotate: Annotate;
  /** Turns the statement, or an expression of it, into what is to be run. */
  mend: (sql: string) => string;
}

const asItIs = (sql: string): string => sql;

/**
 * Checks users' SQL against what the readers know of its inputs, and DuckDB does not. DuckDB refuses to add up a column
 * that was read as text, but would find 9 greater than 100, and would take the sections 1.1 and 1.10 for one.
 */
export class Lineage {
  private readonly inputs: Input[] = [];
  private readonly marked = new Map<string, Trace>();
  private readonly tables: Tables = new Map();
  /** By the names of the views that hold the inputs. */
  private readonly standIns = new Map<string, string>();
  private readonly checked = new Set<string>();
  /** The views and macros that the script has made, with their casts marked. */
  private readonly definitions: string[] = [];

  constructor(
    private readonly engine: Engine,
    /** Whether a script may have begun a transaction. */
    private readonly mayBeInTransaction = false,
  ) {}

  /** A query with the records' columns and no rows of theirs, which `check` can recognise in a plan. */
  standIn(records: Records, where: string): string {
    const input = this.inputs.push({ records, where }) - 1;
    const [inner, outer]: [string[], string[]] = [[], []];
    for (const column of records.columns) {
      const [origin, alias] = [{ input, column }, `${MARK}${this.marked.size}`];
      this.marked.set(alias, {
        from: [origin],
        uncertainColumns: mayMisorder(column) ? [origin] : [],
        copies: [{ origin, scan: "" }],
        isScaleOpen: column.isScaleOpen === true || column.type === EMPTY_TYPE,
      });
      inner.push(`NULL::${column.type} AS ${ident(alias)}`);
      outer.push(`${ident(alias)} AS ${valueOf(column)}`);
    }
    return inner.length === 0 ? "SELECT NULL" : `SELECT ${outer.join(", ")} FROM (SELECT ${inner.join(", ")})`;
  }

  /** Lets a script read the records by a name. A table, unlike a view, can be read under another current database. */
  async name(name: string, kind: "VIEW" | "TABLE", records: Records, where: string): Promise<void> {
    const [making, standIn] = [`CREATE TEMP ${kind} ${ident(name)} AS`, this.standIn(records, where)];
    const rows = records.columns.length > 0 ? visible(records) : standIn;
    if (kind === "TABLE") {
      await this.check(`${making} ${standIn}`);
      await this.engine.run(`${making} ${rows}`);
      return;
    }
    const view = this.engine.newName();
    this.standIns.set(view, standIn);
    await this.engine.run(`CREATE TEMP VIEW ${view} AS ${rows}; ${making} FROM temp.main.${view}`);
  }

  /** To be called for each statement of a script, just before it runs. */
  async check(statement: string, mend = asItIs): Promise<Checked> {
    checkAllowed(statement);
    const isOfNote = ({ uncertainColumns, isScaleOpen, from }: Trace): boolean =>
      uncertainColumns.length > 0 ||
      isScaleOpen ||
      from.some(({ column }) => column.isInferred ?? column.steadyType ?? column.type === "JSON");
    const sql = innermost(mend(statement));
    const words = wordsOf(sql, "duckdb");
    // SUMMARIZE shows each column's type beside its least value.
    if (words[0] === "summarize" || ![...this.marked.values()].some(isOfNote))
      return { mend, annotate: (columns) => [...columns] };

    const bound = await this.withStandIns(() => this.boundQueryOf(sql, words));
    if (!bound) {
      const isScaleOpen = [...this.marked.values()].some((trace) => trace.isScaleOpen);
      return {
        mend,
        annotate: (columns) => columns.map((column) => this.annotated(column, { ...UNKNOWN, isScaleOpen })),
      };
    }
    const tracer = new QueryTracer(this.marked, this.tables);
    const row = tracer.rowOf(bound);
    const { medians } = tracer.uses;
    if (medians.has("open")) {
      if (mend === asItIs && !medians.has("other")) return this.check(statement, withFloatMedians);
      throw new JobFailure(
        "SqlError",
        "A median or quantile would be cut to the decimal places of its column. Cast the column, as in median(amount::DOUBLE).",
      );
    }
    await this.checkUses(tracer.uses);
    // A PIVOT may have more columns than its plan, and the rest are like the last.
    const last = words.includes("pivot") ? row.at(-1) : undefined;
    return {
      mend,
      annotate: (columns) => columns.map((column, i) => this.annotated(column, row[i] ?? last ?? UNKNOWN)),
    };
  }

  /** DuckDB gives no plan for a statement that scans a CSV file. */
  private async withStandIns<T>(work: () => Promise<T>): Promise<T> {
    const forEach = async (sqlFor: (view: string, standIn: string) => string): Promise<void> => {
      for (const [view, standIn] of this.standIns) await this.engine.run(sqlFor(view, standIn));
    };
    await forEach((view, sql) => `ALTER VIEW ${view} RENAME TO ${view}_rows; CREATE TEMP VIEW ${view} AS ${sql}`);
    const result = await work();
    await forEach((view) => `DROP VIEW ${view}; ALTER VIEW ${view}_rows RENAME TO ${view}`);
    return result;
  }

  private async boundQueryOf(sql: string, words: readonly string[]): Promise<Operator | undefined> {
    const { engine, definitions } = this;
    if (/^create (or replace )?(temp(orary)? )?(view|macro|function) /.test(words.slice(0, 6).join(" "))) {
      const marked = withMarkedCasts(sql);
      if (marked !== sql) definitions.push(marked.replace(/\bcreate\s+(or\s+replace\s+)?/i, "CREATE OR REPLACE "));
    }
    if (definitions.length === 0 || this.mayBeInTransaction || (words[0] === "create" && words.includes("view")))
      return boundQueryOf(engine, sql);
    await engine.run("BEGIN");
    const bound = await engine
      .run(definitions.join("\n;"))
      .then(() => boundQueryOf(engine, sql))
      .catch(() => undefined);
    await engine.run("ROLLBACK");
    return bound ?? boundQueryOf(engine, sql);
  }

  /** The inputs are read again, and they need the job's own database to be the current one. */
  private async checkUses({ ordered, parsed, narrowed, keys }: Uses): Promise<void> {
    if (ordered.size + parsed.size + narrowed.length === 0 && keys.every((parts) => parts.length === 0)) return;
    const { engine } = this;
    const [current] = await engine.rows<Record<string, string>>(
      "SELECT current_database() AS d, current_schema() AS s",
    );
    await engine.run("USE memory.main");
    for (const origin of ordered) await this.checkOrder(origin);
    for (const origin of parsed) await this.checkCast(origin);
    for (const [origin, places] of narrowed) await this.checkPlaces(origin, places);
    for (const parts of keys) await this.checkParts(parts);
    await engine.run(
      `USE ${Object.values(current ?? {})
        .map(ident)
        .join(".")}`,
    );
  }

  private inputOf({ input }: Origin): Input {
    return this.inputs[input] as Input;
  }

  private async checkOrder(origin: Origin): Promise<void> {
    const { column, input, part } = origin;
    if (this.checked.has(`${input} ${column.name} ${part}`)) return;
    this.checked.add(`${input} ${column.name} ${part}`);
    const { typeWarning, disorder } = await misorderOf(this.engine, this.inputOf(origin).records, column, part);
    if (!typeWarning && !disorder) return;
    const reason = part
      ? `The column ${quote(column.name)} is JSON, whose numbers have an order only once they are cast, as in ::DOUBLE.`
      : (disorder ?? typeWarning);
    throw new JobFailure(
      "SqlError",
      `Values would be compared as text. ${reason} If that is meant, add ::VARCHAR to its name.`,
    );
  }

  /** DuckDB's cast knows no decimal comma and no groups, so try_cast would drop 1,25 as it drops n/a. */
  private async checkCast(origin: Origin): Promise<void> {
    const { numbers, name } = origin.column as MixedColumn;
    if (!numbers) return;
    const [{ records, where }, text] = [this.inputOf(origin), valueOf(origin.column)];
    const [found] = await this.engine.rows<{ text: string }>(`
      SELECT ${text} AS text FROM (${records.sql})
      WHERE ${numbers.written(text)} <> trim(${text}) AND ${numbers.fits(text)} LIMIT 1`);
    if (found)
      throw new JobFailure(
        "SqlError",
        `The column ${quote(name)} holds ${quote(found.text)} in ${where}, which a cast does not read as that number. ` +
          "First use replace() to remove the marks between thousands, and to turn a decimal comma into a point.",
      );
  }

  /** In `user.age > 10`, DuckDB would round 10.4 to 10 before it compares them. */
  private async checkPlaces(origin: Origin, places: number): Promise<void> {
    const { column, part = valueOf(column) } = origin;
    const number = `try_cast(${part}::JSON ->> '$' AS DOUBLE)`;
    const [found] = await this.engine.rows<{ number: number }>(
      `SELECT ${number} AS number FROM (${this.inputOf(origin).records.sql}) WHERE ${number} <> round(${number}, ${places}) LIMIT 1`,
    );
    if (found)
      throw new JobFailure(
        "SqlError",
        `The value ${found.number} would be rounded, since it is JSON. ${column.disorder ?? `Cast what you take from ${quote(column.name)}, as in ::DOUBLE.`}`,
      );
  }

  private async checkParts(parts: readonly (readonly Copy[])[]): Promise<void> {
    const keys = new Map<string, Key>();
    for (const [i, copies] of parts.entries()) {
      // Compared with a number, DuckDB makes a number of a declared string too.
      const meetsNumber = copies.some(({ origin, isText }) => isNumeric(origin.column) && !isText);
      for (const { origin, scan } of copies) {
        const { column, input } = origin;
        const { records, where } = this.inputOf(origin);
        const key = keys.get(`${input} ${scan}`) ?? { records, where, columns: parts.map(() => undefined) };
        const isCast = meetsNumber && column.type === "VARCHAR";
        if (isCast) await this.checkCodes(origin);
        const columns = key.columns.with(i, isCast ? { ...column, isInferred: true, typeWarning: "" } : column);
        keys.set(`${input} ${scan}`, { ...key, columns });
      }
    }
    const id = JSON.stringify(
      [...keys.values()].map(({ where, columns }) => [where, columns.map((each) => each?.name)]),
    );
    if (this.checked.has(id)) return;
    this.checked.add(id);
    await checkKey(this.engine, [...keys.values()]);
  }

  /** As numbers, 007 and 7 would be one key. */
  private async checkCodes(origin: Origin): Promise<void> {
    const [{ records, where }, value] = [this.inputOf(origin), valueOf(origin.column)];
    const [found] = await this.engine.rows<{ code: string }>(
      `SELECT ${value} AS code FROM (${records.sql}) WHERE regexp_full_match(${value}, '(\\+|0)\\d+') LIMIT 1`,
    );
    if (found)
      throw new JobFailure(
        "AmbiguousKey",
        `The column ${quote(origin.column.name)} holds ${quote(found.code)} in ${where}, and is compared with numbers. ` +
          "Cast it, as in ::BIGINT, to compare numbers, or declare the other column as a string to compare text.",
      );
  }

  private annotated(column: Column, { from, uncertainColumns, copies, isScaleOpen }: Trace): CopiedColumn {
    const result: CopiedColumn & MixedColumn = { ...column };
    const uncertain = uncertainColumns.map((origin) => origin.column);
    const worst =
      uncertain.find((each) => each.isAmbiguous ?? each.disorder) ?? uncertain.find((each) => each.typeWarning);
    if (worst && /^(VARCHAR|JSON)$/.test(column.type))
      Object.assign(result, {
        typeWarning: worst.typeWarning,
        isAmbiguous: worst.isAmbiguous,
        disorder: worst.disorder,
      });
    if (isScaleOpen && isNumeric(column) && !isFloat(column)) {
      result.isScaleOpen = true;
      result.steadyType = from.find((each) => each.column.isScaleOpen && each.column.steadyType)?.column.steadyType;
    }
    const [only, other] = copies.map(({ origin }) => origin.column);
    if (!other && only?.type === column.type) result.steadyType = only.steadyType;
    if (!other && only?.type === column.type && from.length === 1) result.numbers = (only as MixedColumn).numbers;
    if (copies.some(({ origin }) => origin.column.isInferred && isNumeric(origin.column) === isNumeric(column))) {
      result.isInferred = true;
      result.copyOf = copies.flatMap(({ origin }) => {
        const { records, where } = this.inputOf(origin);
        return (
          (origin.column as CopiedColumn).copyOf ?? [{ records: { sql: records.sql }, where, column: origin.column }]
        );
      });
    }
    return result;
  }
}

/** For one query or expression on one input. `queryOn` is given what to put after FROM. */
export function checkQuery(
  engine: Engine,
  records: Records,
  where: string,
  queryOn: (input: string) => string,
): Promise<Checked> {
  const lineage = new Lineage(engine);
  return lineage.check(queryOn(`(${lineage.standIn(records, where)})`));
}
