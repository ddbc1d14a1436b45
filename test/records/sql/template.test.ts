import { describe, expect, it } from "vitest";
import { fillSql, splitStatements, tokensOf } from "../../../lib/records/sql/template.ts";

const values = { day: "2026-03-01", n: "10", minus: "-5", code: "007", name: "O'Neil \\", flag: "true", t: "Orders" };

describe("parameters in SQL", () => {
  it.each([
    [
      "duckdb",
      "SELECT ${day}, '${day}', 'on ${day}!' FROM sales_${day}",
      `SELECT '2026-03-01', '2026-03-01', 'on 2026-03-01!' FROM "sales_2026-03-01"`,
    ],
    ["duckdb", "SELECT 1-${minus}, ${code}, ${flag}, ${n}00 LIMIT ${n}", "SELECT 1-(-5), '007', true, 1000 LIMIT 10"],
    [
      "duckdb",
      'SELECT "a ${day}" FROM ${t} JOIN s.${t} JOIN ${t}.x',
      'SELECT "a 2026-03-01" FROM "Orders" JOIN s."Orders" JOIN "Orders".x',
    ],
    [
      "postgres",
      "INSERT INTO ${t} SELECT extract(day FROM ${day}::date), a IS DISTINCT FROM ${t}",
      `INSERT INTO "orders" SELECT extract(day FROM '2026-03-01'::date), a IS DISTINCT FROM 'Orders'`,
    ],
    [
      "postgres",
      "SELECT ${name}, E'${name}' -- ${name}\n/* /* ' */ ${name} */",
      "SELECT 'O''Neil \\', E'O''Neil \\\\' -- _\n/* /* ' */ _ */",
    ],
    ["postgres", "DO $x$ SELECT '${day}' $x$; SELECT '$${day}'", "DO $x$ SELECT '2026-03-01' $x$; SELECT '${day}'"],
    [
      "mysql",
      'SELECT ${name}, "${name}" FROM sales_${day} # ${name}',
      "SELECT 'O''Neil \\\\', \"O'Neil \\\\\" FROM `sales_2026-03-01` # _",
    ],
    ["redshift", "SELECT ${name}", "SELECT 'O''Neil \\\\'"],
    ["spark", "SELECT ${name} FROM t_${n}", "SELECT 'O\\'Neil \\\\' FROM `t_10`"],
    ["athena", "DROP TABLE t_${n}; SELECT * FROM t_${n}", 'DROP TABLE `t_10`; SELECT * FROM "t_10"'],
  ])("%s: %s", (dialect, template, expected) => {
    expect(fillSql(template, values, dialect)).toBe(expected);
  });

  it.each([
    ["postgres", "DO $$ ${x} $$", "1; DROP TABLE t"],
    ["mysql", "SELECT '\\${x}'", "' OR 1 --"],
    ["spark", "SELECT ${x}", "${env:HOME}"],
    ["athena", "SELECT ${x}", "a\\"],
  ])("%s refuses what it cannot quote in %s", (dialect, template, x) => {
    expect(() => fillSql(template, { x }, dialect)).toThrow(/parameter x cannot be put safely/);
  });

  it.each(["duckdb", "postgres", "redshift", "athena", "mysql", "spark"])(
    "no value changes the tokens of %s",
    (dialect) => {
      const template = "SELECT ${x}, 'a${x}b', \"${x}\" FROM t_${x}, ${x}.y /* ${x} */ -- ${x}\nWHERE 1";
      const kinds = (x) => [...tokensOf(fillSql(template, { x }, dialect), dialect)].map(({ kind }) => kind);
      const pieces = [
        "'",
        '"',
        "`",
        "--",
        "/*",
        "*/",
        ";",
        "\n",
        " OR 1",
        "#",
        "$$ ",
        ...(dialect === "athena" ? [] : ["\\"]),
      ];
      for (const a of pieces) for (const b of pieces) expect(kinds(a + b), a + b).toEqual(kinds("word"));
    },
  );

  it("splits a script at the semicolons outside strings and comments", () => {
    expect(splitStatements("SELECT ';'; -- a;\nSELECT $$;$$;\n-- end", "postgres")).toEqual([
      "SELECT ';'",
      "-- a;\nSELECT $$;$$",
    ]);
  });
});
