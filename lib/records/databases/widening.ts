import { EMPTY_TYPE, isNumeric, isTemporal, storedType } from "../records.ts";
import type { Column } from "../records.ts";
import type { Session } from "../session.ts";
import { quoteName } from "../sql/template.ts";
import { scaleOf } from "../values/interpret.ts";
import type { Database, Filling, TableColumn, TableName } from "./database.ts";
import { UNDECLARED_DECIMAL } from "./spool.ts";

// A file shows only the types that its own values need, and so does a query over one. A table that was created from
// such a batch must take the next, so its columns grow to what they would be if all had come at once.

/** Marks a table as one whose types nobody has chosen. Users' databases hold this text, so it must not change. */
export const OWN_TABLE = "Created by Stepyard, which widens its columns as new records need.";

const INTEGER_SIZES = ["tinyint", "smallint", "integer", "bigint"];
const integerSize = (type: string): number => INTEGER_SIZES.indexOf(type.toLowerCase().replace(/\(\d+\)$/, ""));

/** The column for which a new table gets its type. */
export function createdAs(column: Column): Column {
  const { name, type, steadyType, isScaleOpen } = column;
  if (steadyType === UNDECLARED_DECIMAL) return column;
  // DuckDB cannot multiply two decimals that each have many places, so a table gets only those that are in use.
  if (isScaleOpen && type.startsWith("DECIMAL")) return { name, type: `DECIMAL(38,${scaleOf({ type })})` };
  return { name, type: storedType(column) };
}

/** What a column of numbers or dates must become to hold the values too. Undefined if it need not change, or cannot. */
function wider({ column, tableColumn, isAsWritten }: Filling): Column | undefined {
  const { name } = column;
  const needed = createdAs(column);
  const type = storedType(needed);
  if (tableColumn.kind === "date") return type !== "DATE" && isTemporal({ name, type }) ? needed : undefined;
  if (tableColumn.kind !== "exact" || tableColumn.places === undefined || !isNumeric({ name, type })) return undefined;
  const size = integerSize(tableColumn.type);
  if (/INT/.test(type)) return size >= 0 && integerSize(type) > size ? needed : undefined;
  if (isAsWritten && size >= 0) return scaleOf({ type }) > 0 ? { name, type: "VARCHAR" } : needed;
  // A file's 1e-7 is read as a float, which does not say how many places it needs. A column of floats would round old values.
  const mayLackPlaces =
    size >= 0 || (column.hasText === true && tableColumn.places < scaleOf({ type: UNDECLARED_DECIMAL }));
  if (!type.startsWith("DECIMAL")) return mayLackPlaces ? { name, type: UNDECLARED_DECIMAL } : undefined;
  if (scaleOf({ type }) > tableColumn.places || size >= 0) return needed;
  const isShort = tableColumn.type.startsWith("DECIMAL(18,") && type.startsWith("DECIMAL(38,");
  return isShort ? { name, type: `DECIMAL(38,${tableColumn.places})` } : undefined;
}

/** Widens the columns of a table that Stepyard created. Gives whether it changed any. */
export async function widen(
  session: Session,
  database: Database,
  table: TableName,
  fillings: readonly Filling[],
): Promise<boolean> {
  const isText = ({ tableColumn }: Filling): boolean => /^(text|longtext|VARCHAR)$/.test(tableColumn.type);
  // Text is what a column with no values was created as.
  const mayBeUntyped = (filling: Filling): boolean =>
    isText(filling) && !filling.isKey && ![EMPTY_TYPE, "VARCHAR"].includes(filling.column.type);
  const candidates = fillings.filter((each) => !each.tableColumn.isPinned && (wider(each) ?? mayBeUntyped(each)));
  if (candidates.length === 0 || (await database.commentOn(table)) !== OWN_TABLE) return false;

  const changes: Pick<TableColumn, "name" | "type">[] = [];
  for (const filling of candidates) {
    const { name, type: old } = filling.tableColumn;
    const type = database.typeFor(wider(filling) ?? createdAs(filling.column), filling.isKey === true);
    if (type.toLowerCase() === old.toLowerCase()) continue;
    const value = `SELECT 1 AS one FROM ${database.nameOf(table)} WHERE ${quoteName(name, database.vendor)} IS NOT NULL LIMIT 1`;
    if (isText(filling) && (await session.engine.count(await database.read(value))) > 0) continue;
    changes.push({ name, type });
  }
  // On MySQL, a look at the values may have locked the table.
  if (changes.length === 0 || (await database.commentOn(table)) !== OWN_TABLE) return false;
  await database.retype(table, changes);
  for (const { name, type } of changes) session.tools.log(`The column ${name} of ${table.join(".")} is now ${type}.\n`);
  return true;
}
