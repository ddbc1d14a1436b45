// DuckDB works on 2,048 rows at a time whatever their size, and cannot spill the rows that it is working on. Its file
// readers give fewer at a time when records are large, but a table or a join fills the batch up again.

/** How large the records of a source are. */
export interface Bulk {
  columns: number;
  /** The bytes of the longest record. */
  longest: number;
  /** The mean bytes of a record, where they are longest. */
  typical: number;
}

export const BATCH_ROWS = 2048;
/** Each step of an expression may copy a batch, in each thread. */
const MOST_BATCH_BYTES = 8 << 20;
/** Each thread holds a block of 256 KiB for each column of a table that it writes, and more for its expressions. */
const MOST_COLUMNS = 100;
const GROUP_BYTES = { usual: 64 << 20, bulky: 4 << 20 };
const MOST_SORTED_BYTES = { each: 160, all: 64 << 20 };
const COPIES = 32;
const MOST_GROUP_ROWS = 122_880;
const HELD_ROWS = { sort: 2 * MOST_GROUP_ROWS, other: 8 * BATCH_ROWS };
/** What DuckDB holds for a value besides its text. */
const VALUE_BYTES = 16;

export const NO_BULK: Bulk = { columns: 0, longest: 0, typical: 0 };

export const largerOf = (a: Bulk, b: Bulk): Bulk => ({
  columns: Math.max(a.columns, b.columns),
  longest: Math.max(a.longest, b.longest),
  typical: Math.max(a.typical, b.typical),
});

export const isBulky = ({ columns, typical }: Bulk): boolean =>
  columns > MOST_COLUMNS || typical * BATCH_ROWS > MOST_BATCH_BYTES;

/** A sort holds some 100,000 rows at once in each thread, however much it may spill. */
export function isSortable(bulk: Bulk, count: number): boolean {
  const bytes = bulk.typical + VALUE_BYTES * bulk.columns;
  return !isBulky(bulk) && (bytes <= MOST_SORTED_BYTES.each || bytes * count <= MOST_SORTED_BYTES.all);
}

/** The rows for a row group of Parquet, which is held whole while it is written. */
export function groupRows(bulk: Bulk): number {
  const rows = isBulky(bulk)
    ? GROUP_BYTES.bulky / Math.max(bulk.longest, VALUE_BYTES * bulk.columns)
    : GROUP_BYTES.usual / (bulk.typical + VALUE_BYTES * bulk.columns);
  return Math.min(Math.ceil(rows), MOST_GROUP_ROWS);
}

/**
 * DuckDB reserves room for a whole batch at each step of each column's expressions, and counts it as used though most
 * is never touched. Its buffers for a long record are likewise several times the record. Left in its limit, these would
 * leave no room for the work.
 */
export const reservedMiB = (bulk: Bulk): number =>
  isBulky(bulk) ? 2 * bulk.columns + Math.floor((COPIES * bulk.longest) / 2 ** 20) : 0;

export const maySort = (sql: string): boolean => /\b(order|over)\b/i.test(sql);

/** What one thread cannot spill while it joins or groups whole records, or while it sorts them. */
export function heldMiB({ typical }: Bulk, isSort: boolean): number {
  return Math.ceil((typical * (isSort ? HELD_ROWS.sort : HELD_ROWS.other)) / 2 ** 20);
}

/** Measures records as they go by. */
export class Gauge {
  private longest = 0;
  private heaviest = 0;
  private batch = 0;
  private count = 0;

  add(bytes: number): void {
    this.batch = (this.count++ % BATCH_ROWS === 0 ? 0 : this.batch) + bytes;
    this.heaviest = Math.max(this.heaviest, this.batch);
    this.longest = Math.max(this.longest, bytes);
  }

  /** Unless `isAll`, more records like these follow. */
  bulk(columns: number, isAll = true): Bulk {
    const rows = isAll ? BATCH_ROWS : Math.min(Math.max(this.count, 1), BATCH_ROWS);
    return { columns, longest: this.longest, typical: this.heaviest / rows };
  }
}
