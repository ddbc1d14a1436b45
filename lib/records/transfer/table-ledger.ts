import { JobFailure } from "../../job-kit/failure.ts";
import type { Database, TableColumn } from "../databases/database.ts";
import { openDatabase, tableNameOf } from "../databases/open.ts";
import { ENTRY_COLUMNS, ENTRY_LIST, NO_ENTRIES, ofFeeds, wanted } from "../ledger.ts";
import type { Ledger, LedgerUse } from "../ledger.ts";
import { columnNamed, literal } from "../records.ts";
import type { TableTarget } from "../schema.ts";
import type { Session } from "../session.ts";
import { quoteString } from "../sql/template.ts";

const TABLE = "stepyard_watermarks";
const COLUMNS = "target VARCHAR(255), feed VARCHAR(32), seen VARCHAR(64), watermark_column TEXT, watermark TEXT";
/** An entry of no feed, which says that another job has replaced the target's rows since its watermarks were set. */
const REPLACED = "seen = 'replaced'";

interface LedgerTable {
  database: Database;
  own: string[];
  /** The target's name in the ledger. */
  name: string;
  exists: boolean;
  /** SQL from FROM on, for the target's entries. */
  rowsOf: (condition?: string) => string;
  holds: (condition?: string) => Promise<boolean>;
}

/** Forgets the entries of a target that is gone or empty. */
async function locationOf(session: Session, target: TableTarget): Promise<LedgerTable> {
  const database = await openDatabase(session, target.connection, "write");
  const { vendor } = database;
  const table = tableNameOf(session, target.table, vendor);
  const own = [...table.slice(0, -1), TABLE];
  const name = vendor === "duckdb" ? (table.at(-1) as string).toLowerCase() : (table.at(-1) as string);
  const rowsOf = (condition = "true"): string =>
    `FROM ${database.nameOf(own)} WHERE target = ${quoteString(name, vendor)} AND ${condition}`;
  const hasRows = async (from: string): Promise<boolean> =>
    (await session.engine.count(await database.read(`SELECT 1 AS one ${from} LIMIT 1`))) > 0;

  // A job that overlaps with this one waits here, and then sees the watermark that this one leaves.
  await database.claim(table);
  const exists = (await database.tableColumnsOf(own)) !== undefined;
  const holds = async (condition?: string): Promise<boolean> => exists && hasRows(rowsOf(condition));
  if (await holds()) {
    const isFilled =
      (await database.tableColumnsOf(table)) !== undefined && (await hasRows(`FROM ${database.nameOf(table)}`));
    if (!isFilled) await database.execute(`DELETE ${rowsOf()}`);
  }
  return { database, own, name, exists, rowsOf, holds };
}

/** For another job that replaces the table's rows. It may have kept what was copied, or not. */
export async function noteReplacement(session: Session, target: TableTarget): Promise<void> {
  const { database, own, name, holds } = await locationOf(session, target);
  if ((await holds()) && !(await holds(REPLACED)))
    await database.execute(
      `INSERT INTO ${database.nameOf(own)} (target, feed, seen) VALUES (${quoteString(name, database.vendor)}, '', 'replaced')`,
    );
}

/** A table beside the target, written in the same transaction. */
export async function tableLedger(
  session: Session,
  target: TableTarget,
  { hasEntries, forgets, isAppend, continues, remedy }: LedgerUse,
): Promise<Ledger> {
  const { database, own, name, exists, rowsOf, holds } = await locationOf(session, target);
  const isUncertain = hasEntries && (await holds(REPLACED));
  if (isUncertain && isAppend && continues === undefined)
    throw new JobFailure(
      "TableChanged",
      remedy
        ? `Another job has replaced the rows of ${name}, so it may no longer hold the files that were loaded. ${remedy}`
        : `Another job has replaced the rows of ${name}, so its watermark may be wrong. If they still stand for all that ` +
            "was copied, set `feed` and `continues: true`. Otherwise run this once with `mode: replace`, or empty the table.",
    );
  if (exists && (forgets || isUncertain))
    await database.execute(`DELETE ${rowsOf(!forgets && continues ? REPLACED : undefined)}`);

  return {
    entries: async (feed) =>
      exists ? (await database.read(`SELECT ${ENTRY_LIST} ${rowsOf(wanted(feed))}`)).sql : NO_ENTRIES,
    async save(change) {
      if (!change) return;
      const key = database.vendor === "duckdb" ? "" : ", PRIMARY KEY (target, feed, seen)";
      if (exists) await database.execute(`DELETE ${rowsOf(ofFeeds(change.feeds))}`);
      else await database.create(own, COLUMNS + key, true);
      const tableColumns = { columns: (await database.tableColumnsOf(own)) ?? [] };
      const fillings = [{ name: "target", type: "VARCHAR" }, ...ENTRY_COLUMNS].map((column) => ({
        column,
        tableColumn: columnNamed(tableColumns, column.name, `The table ${TABLE}`) as TableColumn,
      }));
      await database.append(own, `SELECT ${literal(name)} AS target, * FROM (${change.entries})`, fillings);
    },
  };
}
