import type { Engine } from "../../records/engine.ts";
import { partOf } from "./fingerprint.ts";
import type { Layout, Level } from "./fingerprint.ts";

/** A column that remembered records have at the index `old`, and those just read at `now`. */
export interface ColumnPair {
  old: number;
  now: number;
  /** It has another name now. But a dropped column and an added one may also share some values. */
  isGuess?: boolean;
}

/** Queries with the columns `value` and `cells`. */
export interface Sides {
  old: string;
  now: string;
}

export const cellAt = (index: number, level: Level): string => partOf(`list[${index + 1}]`, level);

export const keyOf = (cells: readonly string[]): string =>
  `md5_number(concat_ws(' ', ${["coalesce(value::VARCHAR, '')", ...cells].join(", ")}))`;

export const withList = (rows: string): string => `SELECT *, string_split(cells, ' ') AS list FROM (${rows})`;

/** In the order of the columns that are there now. */
export async function pairColumns(engine: Engine, rows: Sides, old: Layout, now: Layout): Promise<ColumnPair[]> {
  const positions = new Map(old.map(({ name }, i) => [name, i]));
  const pairs: ColumnPair[] = now.flatMap(({ name }, i) =>
    positions.has(name) ? [{ old: positions.get(name) as number, now: i }] : [],
  );
  const free = (side: "old" | "now"): number[] =>
    [...{ old, now }[side].keys()].filter((i) => !pairs.some((pair) => pair[side] === i));
  if (free("old").length === 0 || free("now").length === 0) return pairs;

  const cells = (side: "old" | "now"): string => `
    SELECT DISTINCT value, i AS ${side}, ${partOf("list[i + 1]", "meaning")} AS cell
    FROM (${withList(rows[side])}), unnest([${free(side).join(", ")}]) u(i)`;
  const alike = await engine.rows<ColumnPair>(`
    SELECT old, now FROM (${cells("old")}) o JOIN (${cells("now")}) n ON o.cell = n.cell AND o.value IS NOT DISTINCT FROM n.value
    GROUP BY old, now ORDER BY count(*) FILTER (o.cell <> '-') DESC, abs(old - now), old`);
  for (const pair of alike)
    if (!pairs.some(({ old, now }) => old === pair.old || now === pair.now)) pairs.push({ ...pair, isGuess: true });
  // The first column most often tells records apart. A file of new records alone has no values to show its new name by.
  const first = pairs.find((pair) => pair.old === 0 || pair.now === 0);
  if (!first) pairs.push({ old: 0, now: 0 });
  else if (first.old === first.now) first.isGuess = false;
  return pairs.sort((a, b) => a.now - b.now);
}
