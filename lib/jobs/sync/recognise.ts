import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { Engine } from "../../records/engine.ts";
import { isTemporal } from "../../records/records.ts";
import type { Column } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { onAxis } from "./batch.ts";
import type { Batch } from "./batch.ts";
import { cellAt, keyOf, pairColumns, withList } from "./column-pairs.ts";
import type { ColumnPair } from "./column-pairs.ts";
import type { Layout, Level } from "./fingerprint.ts";
import {
  besideWatermark,
  holdKey,
  identityOf,
  LEAST_REPEATED,
  MANY_VALUES,
  rewrittenColumns,
  sourceKeyOf,
} from "./identity.ts";
import type { Identity, Key } from "./identity.ts";

export interface Comparison {
  batch: Batch;
  /** A table of the batch's `ordinal`, `value` and `cells`. */
  prints: string;
  /** A table of the remembered records' `id`, `value`, `layout` and `cells`. */
  remembered: string;
  layouts: readonly Layout[];
  mark: string | null;
  isUpsert: boolean;
  /** Some remembered records may be other sources', so a record that is merely like one is no update of it. */
  isShared: boolean;
}

/** The remembered records that had the same columns. */
export interface Group {
  layout: Layout;
  rows: string;
  pairs: ColumnPair[];
}

/**
 * What the source must show for a pair to stand: `nothing`, that it `repeats` the earlier records, or also that it
 * `proves` so, by pairs that need less or by their number.
 */
type Need = "nothing" | "repeats" | "proves";

type LevelOf = (pair: ColumnPair) => Level;

/**
 * Pairs each record that has been copied with the one that is remembered of it. No remembered record is used twice, so
 * equal records are counted. The closest likeness goes first: if 1.1 was copied and 1.10 has come, the new one is 1.10.
 */
export class Recognition {
  readonly groups: Group[] = [];
  private key?: Promise<Key>;

  private constructor(
    private readonly session: Session,
    private readonly comparison: Comparison,
    /** A table of `ordinal` and `id`. */
    readonly pairs: string,
  ) {}

  private get engine(): Engine {
    return this.session.engine;
  }

  static async of(session: Session, comparison: Comparison): Promise<Recognition> {
    const pairs = await session.engine.table(
      "SELECT NULL::BIGINT AS ordinal, NULL::BIGINT AS id, NULL::VARCHAR AS need WHERE false",
    );
    const recognition = new Recognition(session, comparison, pairs);
    await recognition.pairAll();
    return recognition;
  }

  /** Text is taken as it is written. What pads it is a matter of its column's width in a database. */
  levelOf({ layout }: Group, pair: ColumnPair): Level {
    const { batch, isUpsert } = this.comparison;
    const [old, now] = [layout[pair.old]?.kind, batch.layout[pair.now]?.kind];
    if (old === "value" || now === "value") return "meaning";
    // To write a record again does an upsert no harm.
    if (isUpsert) return "exact";
    if (now !== "text" || (old !== "text" && !batch.source.fields)) return "meaning";
    return "connection" in batch.source ? "spelling" : "exact";
  }

  private async pairAll(): Promise<void> {
    const { batch, prints, remembered, layouts } = this.comparison;
    for (const [i, layout] of layouts.entries()) {
      const rows = `FROM ${remembered} WHERE layout = ${i}`;
      const pairs = await pairColumns(this.engine, { old: rows, now: `FROM ${prints}` }, layout, batch.layout);
      this.groups.push({ layout, rows, pairs });
    }
    for (const group of this.groups)
      await this.pair(group, group.pairs, () => "exact", await this.needOf(group, group.pairs));
    for (const group of this.groups) if (await this.hasLeftovers(group)) await this.pairAlike(group);
    await this.dropUnproven();
  }

  private async pairAlike(group: Group): Promise<void> {
    const { batch, prints, isUpsert, isShared } = this.comparison;
    const rows = { old: group.rows, now: `FROM ${prints}` };
    const sure = group.pairs.filter(({ isGuess }) => !isGuess);
    const levelOf: LevelOf = (pair) => this.levelOf(group, pair);
    const isFile = !("connection" in batch.source);
    const key = await this.sourceKey();
    const identity = isFile && !isUpsert ? await identityOf(this.engine, batch, key, rows, sure) : undefined;
    const codes = identity?.pairs.filter((pair) => this.mayBeCode(group, pair)) ?? [];
    const withCodes: LevelOf = (pair) => (codes.includes(pair) ? "spelling" : levelOf(pair));
    for (const pairs of sure.length < group.pairs.length ? [group.pairs, sure] : [sure]) {
      await this.pair(group, pairs, withCodes, await this.needOf(group, pairs));
      if (codes.length > 0 && (await this.pair(group, pairs, levelOf)) > 0) throw this.ambiguity(codes);
    }
    if (isUpsert || (isShared && !isFile) || !(await this.hasLeftovers(group))) return;
    const rewritten = await rewrittenColumns(this.engine, batch, key, rows, sure);
    const steady = sure.filter((pair) => !rewritten.includes(pair));
    if (rewritten.length > 0)
      await this.pair(group, steady, withCodes, isFile ? "repeats" : await this.needOf(group, steady));
    if (isShared) return;
    const others =
      identity && rewritten.length === 0 ? identity : await identityOf(this.engine, batch, key, rows, steady);
    await this.pairChanged(group, others, withCodes);
  }

  private sourceKey(): Promise<Key> {
    return (this.key ??= sourceKeyOf(this.session, this.comparison.batch));
  }

  /** If a column on each side is left out, two records may differ in what is one column under two names. */
  private async needOf({ layout }: Group, pairs: readonly ColumnPair[]): Promise<Need> {
    const { batch, isShared } = this.comparison;
    // A source cannot repeat the records of others.
    if (isShared || pairs.length === Math.min(layout.length, batch.layout.length)) return "nothing";
    if (holdKey(batch, await this.sourceKey(), pairs)) return "nothing";
    return besideWatermark(batch, pairs).length > 0 ? "repeats" : "proves";
  }

  /** Gives the number of new pairs. */
  private pair(
    group: Group,
    pairs: readonly ColumnPair[],
    levelOf: LevelOf,
    need: Need = "nothing",
    condition = "true",
  ): Promise<number> {
    const isWhole =
      [group.layout, this.comparison.batch.layout].every(({ length }) => length === pairs.length) &&
      pairs.every((pair) => pair.old === pair.now && levelOf(pair) === "exact");
    const side = (name: "old" | "now", rows: string, id: string): string => {
      const key = keyOf(isWhole ? ["cells"] : pairs.map((pair) => cellAt(pair[name], levelOf(pair))));
      const left = `FROM (${rows}) ANTI JOIN ${this.pairs} USING (${id}) WHERE ${condition}`;
      return `
        SELECT ${id}, key, row_number() OVER (PARTITION BY key ORDER BY ${id}) AS nth
        FROM (SELECT ${id}, ${key} AS key FROM (${withList(left)}))`;
    };
    return this.engine.run(`
      INSERT INTO ${this.pairs} SELECT ordinal, id, '${need}'
      FROM (${side("now", `FROM ${this.comparison.prints}`, "ordinal")}) JOIN (${side("old", group.rows, "id")}) USING (key, nth)`);
  }

  /**
   * A record that is gone, and one that has come with its watermark value and its identity, are one that was updated.
   * On the latest date, though, a change may be just what the watermark is there to show.
   */
  private async pairChanged(group: Group, { pairs, by }: Identity, levelOf: LevelOf): Promise<void> {
    if (by === "not") return;
    const { batch, mark } = this.comparison;
    const isFile = !("connection" in batch.source);
    const isSureAtMark = pairs.length === 0 || (!isFile && batch.column.type !== "DATE");
    const condition = isSureAtMark || mark === null ? "value IS NOT NULL" : `value <> ${onAxis(batch.axis, mark)}`;
    await this.pair(group, pairs, levelOf, by === "leading" ? "proves" : isFile ? "repeats" : "nothing", condition);
  }

  private mayBeCode(group: Group, pair: ColumnPair): boolean {
    const { layout, columns } = this.comparison.batch;
    const isTyped = [group.layout[pair.old], layout[pair.now]].some((each) => each?.kind === "value");
    return !isTyped && !isTemporal(columns[pair.now] as Column) && this.levelOf(group, pair) === "meaning";
  }

  private ambiguity(codes: readonly ColumnPair[]): JobFailure {
    const names = codes.map(({ now }) => quote((this.comparison.batch.columns[now] as Column).name)).join(" or ");
    return new JobFailure(
      "AmbiguousRecord",
      `A record differs from one that was copied only in how a value of ${names} is spelled, as 1.10 does from 1.1. ` +
        "Declare the source's `fields`: as a string it is another record, and as a decimal the same.",
    );
  }

  private async hasLeftovers({ rows }: Group): Promise<boolean> {
    const sql = `SELECT 1 WHERE EXISTS (FROM (${rows}) ANTI JOIN ${this.pairs} USING (id))
      AND EXISTS (FROM ${this.comparison.prints} ANTI JOIN ${this.pairs} USING (ordinal))`;
    return (await this.engine.count({ sql })) > 0;
  }

  /** From a source that holds only the latest records, an earlier one is not gone. What is like it is another record. */
  private async dropUnproven(): Promise<void> {
    const { prints, remembered } = this.comparison;
    const [shown] = await this.engine.rows<{ repeats: boolean; proves: boolean | null }>(`
      SELECT count(ordinal) > 1 AND count(ordinal) >= ${LEAST_REPEATED} * count(*) AS repeats,
        bool_or(need <> 'proves') OR count(DISTINCT value) >= ${MANY_VALUES} AS proves
      FROM ${remembered} LEFT JOIN ${this.pairs} USING (id) WHERE value >= (SELECT min(value) FROM ${prints})`);
    if (!shown?.repeats) await this.engine.run(`DELETE FROM ${this.pairs} WHERE need <> 'nothing'`);
    else if (!shown.proves) await this.engine.run(`DELETE FROM ${this.pairs} WHERE need = 'proves'`);
  }
}
