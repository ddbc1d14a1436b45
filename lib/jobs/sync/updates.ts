import { onAxis } from "./batch.ts";
import { cellAt, withList } from "./column-pairs.ts";
import { MANY_VALUES } from "./identity.ts";
import { isJump } from "./recall.ts";
import type { Comparison, Recognition } from "./recognise.ts";

// In an upsert, the records with one key are versions of one record.

/** Queries for the records that are older versions. */
export interface Versions {
  /** The `ordinal` of each late record that a newer version has overtaken. To write it would bring stale data back. */
  stale: string;
  /** The `id` of each remembered record whose key has been read. It is forgotten, since it may go back to what it was. */
  superseded: string;
}

export function versionsOf(comparison: Comparison, recognition: Recognition, key: readonly string[]): Versions {
  const { batch, prints } = comparison;
  const indexes = key.map((name) => batch.layout.findIndex((column) => column.name === name.toLowerCase()));
  const keyed = (rows: string, cells: readonly string[]): string =>
    `(SELECT * EXCLUDE (cells, list), concat_ws(' ', ${cells.join(", ")}) AS key FROM (${withList(rows)}))`;
  const top = topOf(comparison);
  const overtaken = (now: string, others: string): string => `
    SELECT ordinal FROM ${now} n JOIN (SELECT key, max(value) AS newest FROM ${others} GROUP BY key) USING (key)
    WHERE n.value < newest AND n.value < ${top}`;

  const read = keyed(
    `FROM ${prints}`,
    indexes.map((i) => cellAt(i, "exact")),
  );
  const [stale, superseded] = [[overtaken(read, read)], ["SELECT NULL::BIGINT AS id WHERE false"]];
  for (const group of recognition.groups) {
    const pairs = group.pairs.filter(({ now }) => indexes.includes(now));
    // A database shows each record as it is now, whatever was remembered of it.
    if ("connection" in batch.source || pairs.length === 0) {
      superseded.push(`SELECT id FROM (${group.rows})`);
      continue;
    }
    const cells = (side: "old" | "now"): string[] =>
      pairs.map((pair) => cellAt(pair[side], recognition.levelOf(group, pair)));
    const [old, now] = [keyed(group.rows, cells("old")), keyed(`FROM ${prints}`, cells("now"))];
    // A stray value is no newer version, and its correction must get through.
    stale.push(overtaken(now, `${old} WHERE value <= ${top}`));
    superseded.push(`
      SELECT id FROM ${old} o JOIN (SELECT key, max(value) AS newest FROM ${now} GROUP BY key) USING (key)
      WHERE (newest < o.value AND o.value <= ${top}) IS NOT TRUE`);
  }
  return { stale: stale.join(" UNION ALL "), superseded: superseded.join(" UNION ALL ") };
}

/** SQL for the watermark, or for the value below it if it is a stray number. It is never a time in the future. */
function topOf({ batch, prints, remembered, mark }: Comparison): string {
  if (mark === null) return "NULL";
  const top = onAxis(batch.axis, mark);
  if (batch.axis.isTime) return top;
  return `(
    SELECT if(count(*) >= ${MANY_VALUES} AND ${isJump(top, "max(v)")}, max(v), ${top})
    FROM (SELECT value FROM ${prints} UNION SELECT value FROM ${remembered}) t(v) WHERE v < ${top})`;
}
