import { quoteString } from "../../sql/template.ts";
import type { Container, Filling, TableColumn } from "../database.ts";
import type { Row } from "../server.ts";
import { isBuiltIn, tableColumnFor } from "./types.ts";

/** Finds out what the columns of PostgreSQL's tables hold, through domains, arrays, ranges and composite types. */
export class Catalog {
  private readonly types = new Map<number, Row>();

  constructor(private readonly texts: (sql: string) => Promise<Row[]>) {}

  /** `relation` is SQL for the id of a table, a view or a composite type. */
  async tableColumnsOf(relation: string): Promise<TableColumn[]> {
    const rows = await this.texts(`
      SELECT attname, atttypid, atttypmod, format_type(atttypid, atttypmod), attgenerated <> '', attidentity = 'a',
        EXISTS (SELECT FROM pg_depend
          WHERE classid = 'pg_rewrite'::regclass AND refobjid = attrelid AND refobjsubid = attnum)
      FROM pg_attribute WHERE attrelid = ${relation} AND attnum > 0 AND NOT attisdropped ORDER BY attnum`);
    const tableColumns: TableColumn[] = [];
    for (const [name, id, modifier, type, generated, identity, viewed] of rows as string[][])
      tableColumns.push({
        ...(await this.tableColumnOf(name as string, Number(id), Number(modifier), type as string)),
        isGenerated: generated === "t",
        isIdentity: identity === "t",
        isPinned: viewed === "t",
      });
    return tableColumns;
  }

  async tableColumnOf(name: string, id: number, modifier: number, type: string): Promise<TableColumn> {
    const tableColumn = tableColumnFor(name, id, modifier, type);
    if (tableColumn.isMoney) {
      const [zero] = await this.texts("SELECT scale(0::money::numeric), 0::money::text ~ '0,0'");
      return { ...tableColumn, places: Number(zero?.[0]), hasDecimalComma: zero?.[1] === "t" };
    }
    if (isBuiltIn(id)) return tableColumn;
    const [form, category, base, baseModifier, element, relation, subtype, range] = await this.typeOf(id);
    const inner = (innerId?: string | null, innerModifier = -1): Promise<TableColumn> =>
      this.tableColumnOf(name, Number(innerId), innerModifier, type);
    const holding = (shape: Container["shape"], ...parts: TableColumn[]): TableColumn => ({
      ...tableColumn,
      container: { shape, parts },
    });
    if (form === "d") return inner(base, Number(baseModifier));
    if (form === "c") return holding("record", ...(await this.tableColumnsOf(String(Number(relation)))));
    if (form === "r") return holding("range", await inner(subtype));
    if (form === "m") return holding("multirange", await inner(range));
    if (category === "A") return holding("array", await inner(element, modifier));
    if (category === "G") return holding("numbers", { name, type, kind: "double" });
    return category === "S" ? { ...tableColumn, kind: "text" } : tableColumn;
  }

  /** Servers before version 14 have no column rngmultitypid. */
  private async typeOf(id: number): Promise<Row> {
    const sql = `
      SELECT typtype, typcategory, typbasetype, typtypmod, typelem, typrelid,
        (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid),
        (SELECT rngtypid FROM pg_range r WHERE to_jsonb(r) ->> 'rngmultitypid' = t.oid::text)
      FROM pg_type t WHERE oid = ${id}`;
    const row = this.types.get(id) ?? (await this.texts(sql))[0] ?? [];
    this.types.set(id, row);
    return row;
  }

  /** Whether a row that fills these columns may draw on a sequence: by a trigger, or by another column's default. */
  async addsValues(relation: string, fillings: readonly Filling[]): Promise<boolean> {
    const filled = fillings.map(({ tableColumn }) => quoteString(tableColumn.name, "postgres"));
    const found = await this.texts(`
      SELECT 1 FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
      WHERE attrelid = ${relation} AND attname NOT IN (${filled.join(", ")})
        AND (attidentity <> '' OR (atthasdef AND attgenerated = '') OR typdefault IS NOT NULL)
      UNION ALL SELECT 1 FROM pg_trigger WHERE NOT tgisinternal
        AND (tgrelid = ${relation} OR tgrelid IN (SELECT relid FROM pg_partition_tree(${relation})))`);
    return found.length > 0;
  }

  /** The sequences that fill a table's columns: rows of the column, the sequence, its step, and whether it may be moved. */
  sequencesOf(relation: string): Promise<Row[]> {
    return this.texts(`
      SELECT attname, seqrelid::regclass, seqincrement,
        has_sequence_privilege(seqrelid, 'UPDATE') AND has_sequence_privilege(seqrelid, 'SELECT')
      FROM pg_attribute, pg_sequence
      WHERE attrelid = ${relation} AND attnum > 0 AND NOT attisdropped
        AND seqrelid = coalesce(pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass, (
          SELECT min(refobjid) FROM pg_attrdef d JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
          WHERE adrelid = attrelid AND adnum = attnum AND refobjid <> attrelid AND refclassid = 'pg_class'::regclass))`);
  }
}
