import { quote } from "../../../../base/problems.ts";
import { ident } from "../../../../records/records.ts";
import { isCode, splitStatements, tokensOf } from "../../../../records/sql/template.ts";
import { listOf } from "../component.ts";
import type { Component, Converter } from "../component.ts";
import { sqlTypeOf } from "../ctl/transform.ts";
import { typedField } from "../formats.ts";
import { fieldNamed } from "../metadata.ts";
import { REFERENCE } from "../parameters.ts";
import { propertiesOf } from "../properties.ts";
import { undecided } from "../remarks.ts";
import { settingsOf } from "../xml.ts";
import { checkPolicy, structureRead } from "./reading.ts";

const VENDORS = new Map(
  Object.entries({
    postgresql: "PostgreSQL",
    postgre: "PostgreSQL",
    mysql: "MySQL",
    mariadb: "MySQL",
    duckdb: "DuckDB",
  }),
);
const NAME = String.raw`(?:"[^"]+"|[\w$]+|\$\{\w+\})+`;
const INSERT = new RegExp(
  String.raw`^insert\s+into\s+(${NAME}(?:\.${NAME})?)\s*(?:\(([^()]*)\))?\s*values\s*\(([^()]*)\)\s*;?$`,
  "i",
);

/** Of the connection's settings only the vendor is used, so that its address and login show nowhere. */
function connectionOf(component: Component): string {
  const { connections, project, parameters, remarks } = component.context;
  const id = component.text("dbConnection") ?? undecided("It has no dbConnection. Write the node with a `connection`.");
  const name = id.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z])/, "db");
  const element = connections.find(({ attributes }) => attributes.id === id);
  const where = `Connection ${quote(id)}`;
  remarks.attempt(where, () => {
    const own = element ? settingsOf(element) : {};
    const stored = own.dbConfig ? propertiesOf(project.text(parameters.settled(own.dbConfig), "latin1")) : [];
    const { dbURL = "", database = "" } = { ...Object.fromEntries(stored), ...own };
    const [, scheme] = /^jdbc:(\w+):/.exec(dbURL) ?? /^jdbc:(\w+):/.exec(parameters.filled(dbURL)) ?? [];
    const kind = (scheme ?? parameters.filled(database)).toLowerCase();
    if (/^\w+$/.test(kind) && !VENDORS.has(kind))
      undecided(
        `It is to ${quote(kind)}, and record graphs work with PostgreSQL, MySQL and DuckDB. Choose one, and check that the SQL means the same there.`,
      );
    remarks.note(
      where,
      `Grant the island a ${VENDORS.get(kind) ?? "database"} connection named ${name}. Its address and login are left out.`,
    );
  });
  return name;
}

/** Clover pastes a value into the SQL, and Stepyard quotes it. That is the same only within quotes, and for a number. */
function sqlOf(component: Component): string | undefined {
  const { parameters } = component;
  const written = component.code("sqlQuery", "url");
  if (written === undefined) return undefined;
  if (/`.*`/s.test(written))
    component.decide(
      "Its SQL has backticks, between which Clover evaluates CTL. Check that they are meant for the database.",
    );
  const pieces = written.split(/('[^']*')/);
  const sql = pieces
    .map((piece, i) =>
      parameters.kept(piece, (value) => (i % 2 === 1 ? !/['\\]/.test(value) : /^(0|[1-9]\d*)(\.\d+)?$/.test(value))),
    )
    .join("");
  for (const [i, piece] of pieces.entries())
    for (const [reference, name = ""] of i % 2 === 0 ? piece.matchAll(REFERENCE) : [])
      if (parameters.valueOf(name) === undefined)
        component.decide(
          `${reference} has no value here. Stepyard will put it into the SQL as one value or name. Check that it is no more than that.`,
        );
  return sql.trim();
}

const codeOf = (sql: string): string =>
  [...tokensOf(sql, "postgres")]
    .filter((token) => isCode(token) && token.kind !== "plain")
    .map(({ text }) => text)
    .join("");

/** Clover fills the fields from the query's columns in their order, unless each has its field, as in `$id:=order_id`. */
export const dbReader: Converter = (component) => {
  const [connection, structure] = [connectionOf(component), structureRead(component)];
  const written = sqlOf(component) ?? undecided("It has no query. Write a DB_READER with a `table` or a `query`.");
  const names: string[] = [];
  const query = written.replace(/'[^']*'|\$(\w+)\s*:=\s*/g, (all, name?: string) =>
    name ? (names.push(name), "") : all,
  );
  if (/:=|#\w/.test(codeOf(query)))
    undecided("Its query reads incrementally, or has a := that is not understood. Write a DB_READER with plain SQL.");
  checkPolicy(component);
  component.ignore("fetchSize", "autoCommit", "printStatements");
  const given = names.length > 0 ? names.map((name) => fieldNamed(structure, name)) : structure.fields;
  const read = component.main("DB_READER", { connection, query });
  const named = component.extra(
    "columns",
    "SQL",
    { query: `FROM in0 AS t(${given.map(({ name }) => ident(name)).join(", ")})` },
    read,
  );
  const declared = { name: structure.id, fields: given.map(typedField) };
  const columns = structure.fields.map(
    (field) => [field.name, given.includes(field) ? ident(field.name) : `NULL::${sqlTypeOf(field)}`] as const,
  );
  return component.toAll({
    ...component.select("fields", { ...named, structure: { ...structure, fields: given }, declared }, columns),
    structure,
  });
};

interface Filling {
  table: string;
  /** The fields to write, and the table's columns for them. Without `columns` they fill the table's in order. */
  fields: string[];
  columns?: string[];
}

function fillingOf(component: Component): Filling {
  const pairs = listOf(component.text("fieldMap")).map((pair) => pair.split(/\s*:?=\s*/));
  const [chosen, named] = [listOf(component.text("cloverFields")), listOf(component.text("dbFields"))];
  const all = component.structureIn().fields.map(({ name }) => name);
  const fields = pairs.length > 0 ? pairs.map(([field = ""]) => field) : chosen.length > 0 ? chosen : all;
  const columns = pairs.length > 0 ? pairs.map(([, column = ""]) => column) : named.length > 0 ? named : undefined;
  const [sql, table] = [sqlOf(component), component.raw("dbTable")];
  if (sql === undefined) {
    if (table === undefined) undecided("It names no table. Write a DB_WRITER with a `table`.");
    return { table: component.parameters.kept(table, (value) => /^\w+$/.test(value)), fields, columns };
  }
  const [, into, list, values = ""] = INSERT.exec(sql) ?? [];
  const given = values.split(",").map((value) => value.trim());
  const hasMarks = given.every((value) => value === "?") && given.length === fields.length && !columns;
  if (!into || !(hasMarks || given.every((value) => /^\$\w+$/.test(value))))
    undecided(
      "Its SQL is more than an INSERT of fields. Write a DB_WRITER, perhaps with `mode: upsert`, or load a table and follow it with a DB_EXECUTE.",
    );
  return { table: into, fields: hasMarks ? fields : given, columns: list?.split(",").map((column) => column.trim()) };
}

export const dbWriter: Converter = (component) => {
  const [connection, structure] = [connectionOf(component), component.structureIn()];
  const { table, fields, columns } = fillingOf(component);
  component.ignore("batchMode", "batchSize", "commit", "atomicSQL", "errorAction");
  component.ignoreAt({ maxErrors: "0" });
  const names = fields.map((name) => fieldNamed(structure, name.replace(/^\$/, "")).name);
  const targets = columns?.map((column) => column.replace(/^["`](.*)["`]$/, "$1")) ?? names;
  if (targets.length !== names.length || new Set(targets).size < targets.length || targets.includes(""))
    undecided("Its fields and the table's columns do not pair up. Write a MAP and a DB_WRITER.");
  const records = component.select(
    "columns",
    component.input(),
    targets.map((target, i) => [target, ident(names[i] as string)]),
  );
  component.main("DB_WRITER", { connection, table, byPosition: columns ? undefined : true }, records);
  return [];
};

export const dbExecute: Converter = (component) => {
  const connection = connectionOf(component);
  const query = sqlOf(component) ?? undecided("It has no SQL. Write a DB_EXECUTE with a `query`.");
  component.ignore("printStatements");
  component.ignoreAt({ callStatement: "false" });
  // The job's one transaction gives the same as any of these, unless a statement fails.
  component.choice("inTransaction", { one: true, set: true, all: true, true: true, false: true });
  const delimiter = component.text("sqlStatementDelimiter") ?? ";";
  if (splitStatements(query, "postgres").some((statement) => /^\{/.test(codeOf(statement))))
    undecided("It calls a procedure in JDBC's braces. Write a DB_EXECUTE with CALL.");
  if (delimiter !== ";")
    component.decide(`Clover divides its statements by ${quote(delimiter)}. End each with a semicolon instead.`);
  component.main("DB_EXECUTE", { connection, query });
  return [];
};
