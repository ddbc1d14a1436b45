import { describe, expect, test } from "vitest";
import { statementsOf } from "../../lib/records/databases/script.ts";
import { fillSql } from "../../lib/records/sql/template.ts";
import { MYSQL_STATEMENTS, POSTGRES_STATEMENTS } from "../support/scripts.ts";

describe.each([
  ["mysql", MYSQL_STATEMENTS],
  ["postgres", POSTGRES_STATEMENTS],
])("a script for %s", (vendor, statements) => {
  test.each(statements)("has %s as one statement", (statement) => {
    expect(statementsOf(`SELECT 1; ${statement};\nSELECT 2`, vendor)).toEqual(["SELECT 1", statement, "SELECT 2"]);
  });
});

test.each(["//", "$$", ";;"])("DELIMITER %s ends statements until the next", (mark) => {
  const body = `CREATE PROCEDURE p() BEGIN SELECT '${mark}'; END`;
  const script = `-- first\nDELIMITER ${mark}\nDROP PROCEDURE IF EXISTS p;\n${body}${mark}\nSELECT 1${mark}\ndelimiter ;\nCALL p();`;
  expect(statementsOf(script, "mysql")).toEqual(["DROP PROCEDURE IF EXISTS p", body, "SELECT 1", "CALL p()"]);
});

test("a command of psql is refused by name", () => {
  expect(statementsOf("\\restrict k\nSELECT 1;\n\\unrestrict k\n", "postgres")).toEqual(["SELECT 1"]);
  expect(() => statementsOf("SELECT 1;\n\\connect other\nSELECT 2", "postgres")).toThrow(/connect other.*psql/);
});

test("a comment that MySQL runs takes parameters, but none that would end it", () => {
  const fill = (v) => fillSql("/*!50001 SELECT ${v} */ /* ${v} */", { v }, "mysql");
  expect(fill("it's")).toBe("/*!50001 SELECT 'it''s' */ /* _ */");
  expect(() => fill("*/ x")).toThrow("cannot be put safely");
});
