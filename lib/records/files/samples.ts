import { LIMITS } from "../../base/limits.ts";
import type { Engine } from "../engine.ts";
import { columnNamed, literal } from "../records.ts";
import type { Column } from "../records.ts";
import { jsonOf } from "./json/writer.ts";

// Samples are stored with the run, where more people can read them than can read the data.

/** For all the samples of one output. A verdict must not fail because its rows are wide. */
const SAMPLE_BYTES = LIMITS.documentBytes / 5;
const ALL_COLUMNS = "*";

export interface SampleField {
  column: Column;
  /** By default the column's. */
  name?: string;
  /** SQL for whether a row shows it. By default every row does. */
  when?: string;
}

/** Rows, and what may be shown of them. */
export interface Sample {
  sql: string;
  fields: readonly SampleField[];
}

/** Says whether `sampleColumns` asks for a column of this name. With no name: whether it asks for all. */
export type IsAsked = (name?: string) => boolean;

export function askedAmong(columns: readonly Column[], sampleColumns: readonly string[] = []): IsAsked {
  if (sampleColumns.includes(ALL_COLUMNS)) return () => true;
  const names = sampleColumns.map((name) => columnNamed({ columns }, name, "The data").name.toLowerCase());
  return (name) => name !== undefined && names.includes(name.toLowerCase());
}

/** The first rows, as the text of a JSON list. `lists` is how many such lists share the output. */
export async function samplesOf(engine: Engine, { sql, fields }: Sample, most: number, lists: number): Promise<string> {
  if (most === 0 || fields.length === 0) return "[]";
  const members = fields.map(
    ({ column, name = column.name, when = "true" }) =>
      `CASE WHEN ${when} THEN ${literal(`${JSON.stringify(name)}:`)} || ${jsonOf(column)} END`,
  );
  let room = Math.floor(SAMPLE_BYTES / lists);
  const rows = await engine.rows<{ json: string }>(
    `SELECT left('{' || concat_ws(',', ${members.join(", ")}) || '}', ${room}) AS json FROM (FROM (${sql}) LIMIT ${most})`,
  );
  const kept = rows.flatMap(({ json }) => {
    const bytes = Buffer.byteLength(json);
    if (bytes >= room) return [];
    room -= bytes;
    return [json];
  });
  return `[${kept.join(",")}]`;
}

/** Gives each name as it is, or with underscores after it if it is taken. */
export function namer(taken: readonly Column[]): (name: string) => string {
  const names = new Set(taken.map(({ name }) => name.toLowerCase()));
  return (wanted) => {
    let name = wanted;
    while (names.has(name.toLowerCase())) name += "_";
    names.add(name.toLowerCase());
    return name;
  };
}

/** Adds members that are JSON text already, and whose numbers would not survive being parsed. */
export function withMembers(object: object, members: Record<string, string>): string {
  const texts = Object.entries(members).map(([key, json]) => `${JSON.stringify(key)}:${json}`);
  return `{${[JSON.stringify(object).slice(1, -1), ...texts].filter(Boolean).join(",")}}`;
}
