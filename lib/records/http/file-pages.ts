import type { LocalCopy } from "../../job-kit/files/compression.ts";
import type { Read } from "../files/text-table.ts";
import { carryWithCells, hidden, ident, MARK, valueOf } from "../records.ts";
import type { UrlSource } from "../schema.ts";
import type { Session } from "../session.ts";
import { readFetched } from "../sources/read-files.ts";
import { isId, repeatedRecord } from "./repeats.ts";

const PAGE_NAME = `${MARK}page`;

/** Pages that are files overlap as pages of JSON do, but their records are known only once they have been read. */
export async function readFilePages(session: Session, source: UrlSource, pages: readonly LocalCopy[]): Promise<Read> {
  const { engine } = session;
  const { overlap, fileColumn = PAGE_NAME } = source;
  if (pages.length < 2 || overlap === "keep") return readFetched(session, source, pages);
  const read = await readFetched(session, { ...source, fileColumn }, pages);
  const columns = read.records.columns.filter(({ name }) => name !== PAGE_NAME);
  const result = (from: string): Read => ({
    ...read,
    records: { ...read.records, sql: `SELECT ${carryWithCells(columns)} FROM ${from}`, columns },
  });
  if (!overlap && !columns.some(({ name }) => isId(name))) return result(`(${read.records.sql})`);

  const [page, position] = [hidden("number"), hidden("place")];
  const numbered = await engine.hold(`
    SELECT *, row_number() OVER () AS ${position},
      coalesce(try_cast(regexp_extract(${ident(fileColumn)}, '^Page (\\d+) of ', 1) AS INTEGER), 1) AS ${page}
    FROM (${read.records.sql})`);
  const values = columns.filter(({ name }) => name !== fileColumn).map((column) => valueOf(column));
  const prints = `SELECT ${page}, ${position}, md5_number(to_json(struct_pack(${values.map((value, i) => `c${i} := ${value}`).join(", ")}))::VARCHAR) AS print FROM (${numbered})`;
  const again = await engine.table(`
    WITH prints AS (${prints})
    SELECT a.${page} AS page, a.${position} AS place FROM prints a
    SEMI JOIN prints b ON a.print = b.print AND a.${page} = b.${page} + 1`);
  const [first] = await engine.rows<{ page: number }>(`SELECT page FROM ${again} ORDER BY place LIMIT 1`);
  if (!first) return result(`(${numbered})`);
  if (!overlap) throw repeatedRecord(`A record of page ${first.page} of ${pages[0]?.name}`);
  // Large records cannot be sorted in memory. They are read by one thread, which keeps their order.
  const order = engine.isBulky ? "" : `ORDER BY ${position}`;
  return result(`(${numbered}) WHERE ${position} NOT IN (SELECT place FROM ${again}) ${order}`);
}
