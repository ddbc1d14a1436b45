import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { LedgerChange } from "../../records/ledger.ts";
import { carryWithCells, hidden, valueOf } from "../../records/records.ts";
import type { Records } from "../../records/records.ts";
import type { Session } from "../../records/session.ts";
import { POSITION } from "../../records/transfer/merge.ts";
import { AT, held, onAxis, printsOf, typeOf } from "./batch.ts";
import type { Batch } from "./batch.ts";
import type { Layout } from "./fingerprint.ts";
import { entriesOf } from "./memory.ts";
import { DAY_MS } from "./recall.ts";
import { Recognition } from "./recognise.ts";
import { isToldWatermark, numberFormOf, timeFormOf } from "./since.ts";
import { rememberedIn, sharesValueWith, startOf } from "./start.ts";
import type { Feed, Start } from "./start.ts";
import { versionsOf } from "./updates.ts";
import { nextWindow, timeAt } from "./window.ts";

export interface Increment {
  /** Those that have not been copied yet. */
  records: Records;
  watermark: string | null;
  change?: LedgerChange;
}

const DEFAULT_LATENESS_SECONDS = 3600;

/**
 * A record may be committed after others with greater values. So a run reads from a floor below the watermark, and
 * tells the records that it has copied by their fingerprints.
 */
export async function readIncrement(session: Session, feed: Feed): Promise<Increment> {
  const { engine, tools } = session;
  const { clock } = tools.services;
  const began = clock.now();
  const found = await startOf(session, feed);
  const ended = clock.now();
  const { memory, mark } = found;
  const { axis } = found.batch;
  tools.log(mark === null ? "There is no watermark yet, so all records are read.\n" : `The watermark is ${mark}.\n`);

  const ranges = `FROM ${await engine.table(`
    SELECT value::${typeOf(axis)} AS value, last::${typeOf(axis)} AS last FROM (${memory.records}) WHERE last IS NOT NULL`)}`;
  const batch = await outside(session, found.batch, ranges);
  const { table } = batch;
  const start = { ...found, batch };
  const isFile = !("connection" in batch.source);
  const { prints, known, absent } = await compare(session, feed, start, ended);
  // Large records cannot be sorted in memory. They are read by one thread, which keeps their order.
  const order = engine.isBulky ? "" : `ORDER BY ${POSITION}`;
  const records = {
    sql: `SELECT ${carryWithCells(batch.columns)} FROM ${table} WHERE ${POSITION} NOT IN (${known}) ${order}`,
    columns: batch.columns,
  };

  // A simulated clock may stand before the records' times.
  const watermark = await watermarkOf(session, start, known, Math.max(ended, Date.now()));
  if (start.isPast) return { records, watermark };
  const timeForm = isToldWatermark(batch.source) ? (timeFormOf(batch.column) ?? memory.timeForm) : undefined;
  const { keeps, ...window } = await nextWindow(session, memory, {
    axis,
    values: `SELECT ${AT} AS value FROM ${table} UNION ALL SELECT value FROM ${absent}`,
    ranges,
    began,
    ended,
    latenessMs: (feed.settings.lateness ?? DEFAULT_LATENESS_SECONDS) * 1000,
    isCurrent:
      !isFile || (await engine.count({ sql: `FROM ${table} WHERE ${POSITION} NOT IN (${known}) LIMIT 1` })) > 0,
    timeForm,
    numberForm: isToldWatermark(batch.source) && !axis.isTime ? numberFormOf(batch.column) : undefined,
    needsCells: isFile && feed.key !== undefined,
  });
  const used = await engine.rows<{ layout: number }>(`SELECT DISTINCT layout FROM ${absent} WHERE ${keeps("value")}`);
  const texts = [batch.layout, ...used.map(({ layout }) => memory.layouts[layout])].map((each) => JSON.stringify(each));
  const layouts = [...new Set(texts)];
  const renumbered = memory.layouts.map((layout) => layouts.indexOf(JSON.stringify(layout)));
  const unprinted = printsOf(batch, `${keeps(AT)} AND ${POSITION} NOT IN (SELECT ordinal FROM ${prints})`);
  const head = { id: feed.id, column: feed.column.toLowerCase(), mark: watermark, origin: feed.origin };
  const entries = await entriesOf(session, head, {
    floor: window.floor,
    scale: axis.scale,
    timeForm,
    checkpoints: window.milestones,
    layouts: layouts.map((text) => JSON.parse(text) as Layout),
    records: `
      SELECT value, NULL AS last, 0 AS layout, cells FROM (FROM ${prints} WHERE ${keeps("value")} UNION ALL ${unprinted})
      UNION ALL SELECT value, NULL, ([${renumbered.join(", ")}]::INTEGER[])[layout + 1], cells FROM ${absent} WHERE ${keeps("value")}
      UNION ALL SELECT value, last, NULL, NULL FROM (${window.ranges})`,
  });
  return { records, watermark, change: { feeds: [feed.id, ...start.replaced], entries } };
}

/** Leaves out the records whose numbers are in the runs that are remembered. */
async function outside({ engine }: Session, batch: Batch, ranges: string): Promise<Batch> {
  if ((await engine.count({ sql: ranges })) === 0) return batch;
  const positions = await engine.table(`
    SELECT n.ordinal FROM (SELECT ${POSITION} AS ordinal, ${AT} AS value FROM ${batch.table}) n
    ASOF LEFT JOIN (${ranges}) s ON n.value >= s.value WHERE (n.value <= s.last) IS NOT TRUE`);
  return { ...batch, table: await held(engine, `FROM ${batch.table} WHERE ${POSITION} IN (FROM ${positions})`) };
}

interface Compared {
  /** A table of the fingerprints that were needed. */
  prints: string;
  /** A query for the `ordinal` of the records that must not be written. */
  known: string;
  /** A table of the remembered records that were not read, and may come again. */
  absent: string;
}

async function compare(session: Session, feed: Feed, start: Start, now: number): Promise<Compared> {
  const { engine } = session;
  const { batch, memory, mark, isShared = false } = start;
  const remembered = await rememberedIn(session, memory.records, batch.axis);
  const isAllNeeded = feed.key !== undefined && memory.layouts.length > 0;
  const prints = await held(engine, printsOf(batch, isAllNeeded ? "true" : sharesValueWith(remembered)));
  const comparison = {
    batch,
    prints,
    remembered,
    layouts: memory.layouts,
    mark,
    isUpsert: feed.key !== undefined,
    isShared,
  };
  const recognition = await Recognition.of(session, comparison);
  const copied = [`SELECT ordinal FROM ${recognition.pairs}`, ...(start.copied ? [start.copied] : [])];
  const forgotten = [`SELECT id FROM ${isShared ? remembered : recognition.pairs}`];

  // The column may have been renamed.
  const isOtherColumn =
    start.column !== feed.column.toLowerCase() &&
    (batch.layout.some(({ name }) => name === start.column) ||
      (await engine.count({ sql: copied.join(" UNION ALL ") })) === 0);
  if (isOtherColumn)
    throw new JobFailure(
      "InvalidWatermark",
      `The target's watermark is of the column ${quote(start.column)}. Run this once with \`mode: replace\` to change it.`,
    );
  if (feed.key) {
    const { stale, superseded } = versionsOf(comparison, recognition, feed.key);
    copied.push(stale);
    forgotten.push(superseded);
  }
  // The floor never passes these. A database has shown all of them that it still has.
  if ("connection" in batch.source)
    forgotten.push(
      `SELECT id FROM ${remembered} WHERE value IS NULL${batch.axis.isTime ? ` OR value > ${timeAt(now + DAY_MS)}` : ""}`,
    );
  return {
    prints,
    known: `FROM ${await engine.table(copied.join(" UNION ALL "))}`,
    absent: await held(engine, `FROM ${remembered} WHERE id NOT IN (${forgotten.join(" UNION ALL ")})`),
  };
}

/** The greatest value that has been copied, but for times in the future. */
async function watermarkOf(
  { engine, tools }: Session,
  { batch, mark }: Start,
  known: string,
  now: number,
): Promise<string | null> {
  const { axis, column, table } = batch;
  const [isAbove, isNew] = [hidden("above"), hidden("new")];
  const isAhead = axis.isTime ? `${AT} > ${timeAt(now + DAY_MS)}` : "false";
  const [found] = await engine.rows<Record<"mark" | "empty" | "ahead" | "late", string | null>>(`
    SELECT arg_max(${column.type === "VARCHAR" ? AT : valueOf(column)}, ${AT}) FILTER (NOT ${isAhead} AND ${isAbove})::VARCHAR AS mark,
      count(*) FILTER (${isNew} AND ${AT} IS NULL) AS empty, count(*) FILTER (${isNew} AND ${isAhead}) AS ahead,
      count(*) FILTER (${isNew} AND NOT ${isAbove}) AS late
    FROM (SELECT *, ${mark === null ? "true" : `${AT} > ${onAxis(axis, mark)}`} AS ${isAbove}, ${POSITION} NOT IN (${known}) AS ${isNew} FROM ${table})`);
  const counts = {
    [`with no ${column.name}`]: found?.empty,
    [`whose ${column.name} is in the future`]: found?.ahead,
    "at or below the watermark": found?.late,
  };
  for (const [what, count] of Object.entries(counts))
    if (Number(count) > 0) tools.log(`New records ${what}: ${count}.\n`);
  return found?.mark?.replace(/\+00$/, "") ?? mark;
}
