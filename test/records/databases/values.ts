// Every column type of the two servers, with makers of SQL for its values. Those of `ordinary` must survive every
// copy. Those of `odd` are ones that some format or database lacks.

const digits = (die, most) => Array.from({ length: die.upTo(most) }, () => die.upTo(10) - 1).join("");
const whole = (die, most) => `${die.pick(["", "-"])}${BigInt(digits(die, most))}`;
const two = (number) => String(number).padStart(2, "0");
const day = (die) => `${1970 + die.upTo(60)}-${two(die.upTo(12))}-${two(die.upTo(28))}`;
const clock = (die, places = 6) =>
  [24, 60, 60].map((most) => two(die.upTo(most) - 1)).join(":") + (places ? `.${digits(die, places)}` : "");
const hex = (die, bytes = die.upTo(6)) =>
  Array.from({ length: bytes }, () => die.pick(["00", "ff", "5c", "41", "62", "78", "22", "0a", "c3"])).join("");
const PIECES = [
  "a",
  "É",
  "😀",
  " x",
  ",",
  ";",
  '"',
  "'",
  "\\",
  "\\N",
  "\\x41",
  "\n",
  "\r\n",
  "\t",
  "NULL",
  "{",
  "?",
  "\u0001",
];
const words = (die) => `w${Array.from({ length: die.upTo(5) }, () => die.pick(PIECES)).join("")}`;
const uuid = (die) =>
  [4, 2, 2, 2, 6].map((bytes, i) => (i === 2 ? "41ff" : i === 3 ? "a000" : hex(die, bytes))).join("-");
const json = (die) => `{"a":[${whole(die, 25)}.10,null],"b":${JSON.stringify(words(die))}}`;

const oneOf =
  (...values) =>
  (die) =>
    die.pick(values);
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const text = (make) => (die) => quoted(make(die));
const texts = (...values) => text(oneOf(...values));
const decimal = (before, after) => (die) => `${whole(die, before)}.${digits(die, after)}`;
const float = (most) => (die) => `${whole(die, 3)}.${digits(die, most)}e${whole(die, 1)}`;
const stamp = (places) => text((die) => `${day(die)} ${clock(die, places)}`);

export const POSTGRES_TYPES = `
  CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
  CREATE DOMAIN price AS numeric(7,2) CHECK (VALUE > -1e5);
  CREATE TYPE item AS (name text, cost price, days date[])`;

const postgres = {
  ordinary: [
    ["smallint", oneOf(-32768, 0, 32767)],
    ["integer", (die) => whole(die, 9)],
    ["bigint", oneOf("-9223372036854775808", "9223372036854775807", 7)],
    ["numeric", decimal(15, 12)],
    ["numeric(38,10)", decimal(28, 10)],
    ["numeric(50,2)", decimal(30, 2)],
    ["numeric(5,-2)", (die) => `${whole(die, 5)}00`],
    ["real", float(3)],
    ["double precision", float(15)],
    ["money", decimal(9, 2)],
    ["boolean", oneOf(true, false)],
    ["text", text(words)],
    ["varchar(40)", text(words)],
    ["char(4)", texts("a", "abcd", "é b")],
    ['"char"', texts("a", "Z")],
    ["name", texts("orders", "É")],
    ["bytea", text((die) => `\\x${hex(die)}`)],
    ["date", text(day)],
    ["time", text(clock)],
    ["timetz", text((die) => clock(die) + die.pick(["+02", "-05:30", "+00"]))],
    ["timestamp", stamp(6)],
    ["timestamp(3)", stamp(3)],
    ["timestamptz", text((die) => `${day(die)} ${clock(die)}+05:45`)],
    ["interval", text((die) => `${whole(die, 2)} mons ${whole(die, 3)} days ${clock(die)}`)],
    ["interval year to month", texts("14 mons", "-2 years", "0")],
    ["interval day to second(2)", texts("3 days 04:05:06.78", "-1 sec")],
    ["uuid", text(uuid)],
    ["json", text(json)],
    ["jsonb", text(json)],
    ["jsonpath", texts("$.a[*] ? (@ > 1)")],
    ["xml", texts('<a b="c">é</a>')],
    ["bit(4)", texts("1010", "0001", "1111")],
    ["varbit", texts("1", "10", "110")],
    ["inet", texts("192.0.2.1", "2001:db8::1/64")],
    ["cidr", texts("192.0.2.0/24")],
    ["macaddr", texts("08:00:2b:01:02:03")],
    ["macaddr8", texts("08:00:2b:01:02:03:04:05")],
    ["point", text((die) => `(${float(12)(die)},${float(15)(die)})`)],
    ["line", texts("{1,-2.5,3}")],
    ["lseg", texts("[(0,0),(1.5,1e-9)]")],
    ["box", texts("(2,2),(0.1,0)")],
    ["path", texts("[(0,0),(1,1)]", "((0,0),(1,1))")],
    ["polygon", texts("((0,0),(1,1),(2,0))")],
    ["circle", texts("<(1,2),0.3>")],
    ["tsvector", texts("a:1 fat:2B 'it''s'")],
    ["tsquery", texts("fat & !cat")],
    ["pg_lsn", texts("16/B374D848")],
    ["pg_snapshot", texts("10:20:10,14")],
    ["oid", oneOf(0, 4294967295)],
    ["xid", texts("7", "4000000000")],
    ["tid", texts("(1,2)")],
    ["regclass", texts("pg_class")],
    ["mood", texts("sad", "it's ok")],
    ["price", decimal(4, 2)],
    ["integer[]", texts("{}", "{1,NULL}", "{{1,2},{3,4}}", "[0:1]={5,6}")],
    ["text[]", (die) => `ARRAY[${text(words)(die)}, '', NULL, 'NULL']`],
    ["varchar(30)[]", (die) => `ARRAY[${text(words)(die)}]`],
    ["price[]", text((die) => `{${decimal(4, 2)(die)}}`)],
    ["bytea[]", (die) => `ARRAY['\\x${hex(die)}'::bytea]`],
    ["real[]", text((die) => `{${float(3)(die)},NaN}`)],
    ["timestamptz[]", (die) => `ARRAY[${stamp(6)(die)}::timestamptz]`],
    ["jsonb[]", (die) => `ARRAY[${text(json)(die)}::jsonb]`],
    ["int4range", texts("[1,5)", "empty", "(,3)")],
    ["numrange", texts("[1.10,2.5]", "(0,)")],
    ["daterange", text((die) => `[${day(die)},infinity)`)],
    ["tsrange", text((die) => `["${day(die)} ${clock(die)}",)`)],
    ["tstzmultirange", text((die) => `{["${day(die)} ${clock(die)}+02",)}`)],
    ["item", (die) => `ROW(${text(words)(die)}, ${decimal(4, 2)(die)}, ARRAY[${text(day)(die)}::date])`],
    ["item[]", (die) => `ARRAY[ROW(${text(words)(die)}, 1.5, NULL)::item]`],
  ],
  odd: [
    ["numeric", texts("NaN", "1.5", "-Infinity")],
    ["numeric", oneOf(`1${"0".repeat(39)}1`, 1)],
    ["numeric", oneOf("1e-35", "1.0 / 3")],
    ["numeric(9,2)", texts("NaN", "1.5")],
    ["double precision", texts("NaN", "Infinity", "5e-324", "1.7976931348623157e308")],
    ["real", texts("-Infinity", "1e-45", "3.4028235e38")],
    ["date", texts("0044-03-15 BC", "2026-03-01")],
    ["date", texts("infinity", "-infinity", "0001-01-01", "20260-03-01")],
    ["timestamp", texts("0044-03-15 10:00:00.5 BC", "294276-12-31 23:59:59")],
    ["timestamptz", texts("0044-03-15 10:00:00+00 BC", "infinity", "2026-03-01 10:00:00+02")],
    ["time", texts("24:00:00", "00:00:00")],
    ["text", texts("007", "1.10", "1e3", "true")],
    ["text", texts("1.10", "2.5", "-0.0")],
    ["text", texts("2026-03-01T10:00:00+02:00", "2026-03-01T10:00:00Z")],
    ["text", texts("12 ", "1,200.00")],
    ["json", texts('{\n"a": 1e2}', "[]")],
    ["bytea", texts("\\x", "\\x00ab")],
  ],
};

const bytes = (size?) => (die) => `x'${hex(die, size)}'`;
const string = (make) => (die) => `_utf8mb4 x'${Buffer.from(make(die)).toString("hex")}'`;
const shape =
  (...values) =>
  (die) =>
    `ST_GeomFromText('${die.pick(values)}', ${die.pick([0, 4326])})`;

const mysql = {
  ordinary: [
    ["TINYINT", oneOf(-128, 127)],
    ["TINYINT UNSIGNED", oneOf(0, 255)],
    ["BOOLEAN", oneOf(0, 1, 2)],
    ["SMALLINT UNSIGNED", oneOf(0, 65535)],
    ["MEDIUMINT", oneOf(-8388608, 8388607)],
    ["INT UNSIGNED", oneOf(0, 4294967295)],
    ["INT(5) ZEROFILL", oneOf(7, 123456)],
    ["BIGINT", oneOf("-9223372036854775808", "9223372036854775807")],
    ["BIGINT UNSIGNED", oneOf(0, "18446744073709551615")],
    ["DECIMAL(18,2)", decimal(16, 2)],
    ["DECIMAL(19,2) UNSIGNED", oneOf("99999999999999999.99", "0.01")],
    ["DECIMAL(6,2) ZEROFILL", oneOf("1.5", "0")],
    ["DECIMAL(65,30)", decimal(15, 12)],
    ["FLOAT", float(3)],
    ["FLOAT(7,2)", decimal(4, 2)],
    ["DOUBLE", float(15)],
    ["BIT(1)", oneOf(0, 1)],
    ["BIT(64)", oneOf(10, 101, "18446744073709551615")],
    ["YEAR", oneOf(0, 1901, 2155)],
    ["DATE", text(day)],
    ["TIME(6)", text(clock)],
    ["DATETIME", stamp(0)],
    ["DATETIME(6)", stamp(6)],
    ["TIMESTAMP(3) NULL", stamp(3)],
    ["CHAR(4)", texts("a", "é b")],
    ["VARCHAR(40)", string(words)],
    ["VARCHAR(9) CHARACTER SET latin1", texts("é€", "a ")],
    ["VARCHAR(40) CHARACTER SET utf16", string(words)],
    ...["TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT"].map((type) => [type, string(words)]),
    ["BINARY(3)", bytes(3)],
    ...["VARBINARY(9)", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB"].map((type) => [type, bytes()]),
    ["ENUM('a.b','it''s','2','1')", texts("a.b", "it's", "1")],
    ["SET('x','y z')", texts("x", "x,y z")],
    ["JSON", string(json)],
    ["UUID", text(uuid)],
    ["INET4", texts("192.0.2.1")],
    ["INET6", texts("2001:db8::1")],
    ["GEOMETRY", shape("POINT(1 2)", "LINESTRING(0 0,1 1)")],
    ["POINT", shape("POINT(0.1 -2e9)")],
    ["LINESTRING", shape("LINESTRING(0 0,1 1)")],
    ["POLYGON", shape("POLYGON((0 0,1 1,2 0,0 0))")],
    ["MULTIPOINT", shape("MULTIPOINT(0 0,1 1)")],
    ["MULTILINESTRING", shape("MULTILINESTRING((0 0,1 1))")],
    ["MULTIPOLYGON", shape("MULTIPOLYGON(((0 0,1 1,2 0,0 0)))")],
    ["GEOMETRYCOLLECTION", shape("GEOMETRYCOLLECTION(POINT(1 2))")],
  ],
  odd: [
    ["DECIMAL(65,0)", oneOf("9".repeat(65), 1)],
    ["DECIMAL(65,30)", oneOf(`0.${"3".repeat(30)}`, 1)],
    ["DATE", texts("0000-00-00", "2026-00-00", "2026-03-01")],
    ["DATE", texts("0000-01-01", "9999-12-31")],
    ["DATETIME(6)", texts("0000-00-00 00:00:00", "2026-03-01 10:00:00.5")],
    ["TIMESTAMP NULL", texts("0000-00-00 00:00:00", "2026-03-01 10:00:00")],
    ["TIME(2)", texts("-838:59:59.01", "100:00:00", "-00:00:00.5", "10:00:00")],
    ["DOUBLE", oneOf("5e-324", "1.7976931348623157e308")],
    ["TEXT", string(oneOf("a\0b", "\0"))],
  ],
};

export const VALUES = { postgres, mysql };
