import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { Splitter } from "../../../lib/records/files/flat/cells.ts";
import { JsonSieve } from "../../../lib/records/files/json/sieve.ts";
import { literal, textOf, valueOf } from "../../../lib/records/records.ts";
import { readRecordFile } from "../../../lib/records/sources/read-files.ts";
import { flatText } from "../../../lib/records/values/number-texts.ts";
import { profileOf } from "../../../lib/records/values/profile.ts";
import { Tally } from "../../../lib/records/values/tally.ts";
import { folderWith } from "../../support/pipelines.ts";
import { dice } from "../../support/random-graphs.ts";
import { inSession } from "../../support/records.ts";
import { seedCount, SEEDED, SLOW } from "../../support/suites.ts";

const seeds = (quick, full) => Array.from({ length: seedCount(quick, full) }, (_, i) => 1400 + i);

afterEach(() => vi.restoreAllMocks());

/** All that a job could see of a file, or its error. */
async function outcomeOf(folder, source, isThorough) {
  if (isThorough) {
    vi.spyOn(Splitter, "of").mockReturnValue(undefined);
    vi.spyOn(JsonSieve.prototype, "learn").mockReturnValue(false);
  }
  const work = async (session) => {
    session.isThorough ||= isThorough;
    const { records, rejects } = await readRecordFile(session, source);
    const all = records.columns.flatMap((each) => [`${valueOf(each)}::VARCHAR`, textOf(each), flatText(each, ",")]);
    const rows = await session.engine.rows(`SELECT to_json([${all.join(", ")}]) AS row FROM (${records.sql})`);
    // A message may quote any of the values that it is about.
    const columns = JSON.stringify(records.columns).replace(/(holds|value|and) \\".*?\\"/g, "");
    return { columns, rows: rows.map(({ row }) => row), bad: rejects && (await session.engine.rows(rejects.sql)) };
  };
  return inSession(folder, [source], work)
    .catch(({ name, message }) => ({ error: `${name}: ${message}`.replace(/The value ".*?"/, "") }))
    .finally(() => vi.restoreAllMocks());
}

async function expectAlike(content, source) {
  const folder = folderWith({ [source.file]: content });
  const { rows: quick = [], ...quickRest } = await outcomeOf(folder, source, false);
  const { rows: thorough = [], ...thoroughRest } = await outcomeOf(folder, source, true);
  expect(quickRest).toEqual(thoroughRest);
  const at = thorough.findIndex((row, i) => row !== quick[i]);
  expect([quick.length, quick[at]]).toEqual([thorough.length, thorough[at]]);
}

const two = (n) => String(n).padStart(2, "0");
const day = (i) => `2026-${two((i % 12) + 1)}-${two((i % 28) + 1)}`;

/** How a column's values are made, and how it may be declared. */
const KINDS = {
  id: [(i) => `${i * 7}`, { type: "integer", nullable: false }],
  fixed: [(i) => (i * 1.25 - 40).toFixed(2), { type: "decimal", scale: 2 }],
  shortest: [(i) => `${i / 4}`, { type: "decimal" }],
  pointed: [(i) => (i % 4 ? `${i / 4}` : `${i / 4}.0`), { type: "number" }],
  float: [(i) => `${i / 7}`, { type: "number" }],
  flag: [(i) => `${i % 2 === 0}`, { type: "boolean" }],
  day: [day, { type: "date" }],
  time: [(i) => `${day(i)} ${two(i % 24)}:30:00`, { type: "timestamp" }],
  instant: [(i) => `${day(i)}T10:${two(i % 60)}Z`, { type: "timestamp" }],
  local: [(i) => day(i).split("-").reverse().join("/"), { type: "date", format: "%d/%m/%Y" }],
  name: [(i) => ["Anna", "Wind, Ltd", 'a "b"', "12 Café St", "x;y"][i % 5], { type: "string", nullable: false }],
  sparse: [(i) => (i % 9 ? "" : `${i}`), { type: "integer" }],
  late: [(i) => (i < 1500 ? "" : `${i}.5`), { type: "decimal" }],
  turning: [(i) => (i < 900 ? "none yet" : `${i}`), { type: "string" }],
  code: [(i) => `0${i}`, { type: "string" }],
  words: [() => "none yet", { type: "string" }],
  missing: [(i) => (i % 3 ? `${i}.5` : "n/a"), { type: "string" }],
  comma: [(i) => `${i},25`, { type: "decimal" }],
  note: [(i) => (i % 50 ? "plain" : "two\nlines"), { type: "string" }],
};
const SURPRISES =
  `007|+5|-0|-0.0|1.255|12.500|.5|5.|1e5|12E4|2.5e-3|1,5|1,200.50|1 200|\u22125|1_000|0x10|n/a|NULL|abc|| |\t| 12 |TRUE|yes
|${"9".repeat(19)}|${"9".repeat(40)}|0.${"1".repeat(20)}|1234567890123456.25|2026-02-30|2024-02-29|0000-00-00|2026-3-1|2026-03-01
|2026-03-01 24:00:00|2026-03-01T10:00:00.123456|2026-03-01 10:00:00.1234567|2026-03-01 10:00+02:00|31/02/2026|1/2/2026|a\nb|a\r\nb|é😀|Total`.split(
    /\n?\|/,
  );

function tableOf({ chance, pick, upTo, shuffled }, oddLines) {
  const some = (most, make) => Array.from({ length: upTo(most + 1) - 1 }, make);
  return {
    kinds: shuffled(Object.keys(KINDS)).slice(0, 1 + (upTo(5) % 5)),
    rows: pick([6, 3000, 3000]),
    values: some(3, () => [upTo(400), upTo(5), pick(SURPRISES)]),
    lines: some(2, () => [upTo(400), pick(oddLines)]),
    isDeclared: chance(0.35),
    dataPolicy: pick(["strict", "controlled", "controlled"]),
    lineBreak: pick(["\n", "\r\n"]),
    start: chance(0.2) ? "\ufeff" : "",
    hasLastBreak: chance(0.7),
  };
}

/** The surprises come among the last rows. */
function linesOf({ kinds, rows, values, lines }, lineOf) {
  const cells = Array.from({ length: rows }, (_, i) => kinds.map((kind) => KINDS[kind][0](i)));
  for (const [back, column, value] of values) cells[rows - 1 - (back % rows)][column % kinds.length] = value;
  const all = cells.map(lineOf);
  for (const [back, line] of lines) all.splice(rows - (back % (rows - 2)), 0, line);
  return all;
}

function check(table, file, lines) {
  const { kinds, isDeclared, dataPolicy, lineBreak, start, hasLastBreak } = table;
  const fields = isDeclared ? kinds.map((name) => ({ name, ...(KINDS[name]?.[1] ?? { type: "string" }) })) : undefined;
  return expectAlike(start + lines.join(lineBreak) + (hasLastBreak ? lineBreak : ""), { file, fields, dataPolicy });
}

describe("a quick read gives what a thorough one does", SEEDED, () => {
  function checkFlat(seed, filler) {
    const random = dice(seed);
    const oddLines = [
      "",
      " ",
      ",,",
      '"",,',
      "1",
      "1,2,3,4,5,6,7",
      '1,"a"b,2',
      '1,"open',
      '1, "a" ,2',
      "1,2\r",
      'a"b,2',
    ];
    const table = tableOf(random, oddLines);
    const delimiter = random.pick([",", ",", ";", "\t"]);
    const form = random.pick(["plain", "plain", "quoted", "spaced", "titled", "padded", "total", "no total"]);
    // A guess takes a column that starts as words for text, and does not go on to count its numbers.
    if (filler)
      Object.assign(table, {
        rows: 3000,
        kinds: [...new Set(table.kinds.map((kind) => kind.replace("turning", "words")))],
      });
    if (form === "total") table.kinds = [...new Set(["name", "id", ...table.kinds])];
    const cell = (text) =>
      form === "quoted" || /["\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
    const lineOf = (cells) =>
      cells.map(cell).join(form === "spaced" ? `${delimiter} ` : delimiter) + (form === "padded" ? delimiter : "");
    const odd = table.lines.map(([back, line]) => [back, line.replaceAll(",", delimiter)]);
    const lines = linesOf({ ...table, lines: odd }, (cells) => lineOf(filler ? [...cells, filler] : cells));
    const kinds = filler ? [...table.kinds, "filler"] : table.kinds;
    const sum = (kind) => (kind === "id" && form === "total" ? `${3.5 * table.rows * (table.rows - 1)}` : "1");
    if (form.endsWith("total")) lines.push(lineOf(["Total", ...kinds.slice(1).map(sum)]));
    return check({ ...table, kinds }, "in.csv", [
      ...(form === "titled" ? ["Orders", ""] : []),
      lineOf(kinds),
      ...lines,
    ]);
  }

  it.each(seeds(12, 300))("of the flat file %i", (seed) => checkFlat(seed));

  it.each(seeds(2, 40))("of the flat file %i, large enough for a guess", (seed) => checkFlat(seed, "x".repeat(1500)));

  it.each(seeds(12, 300))("of the JSON Lines %i", (seed) => {
    const odd = [
      ...["", " ", "\u00a0", "{}", "[1]", "7", '{"id":', '{"id":1,}', '{"id":1,"id":2}', '{"id":NaN}', '{"ID":1}'],
      ...['{"new":1.50}', '{ "day" : null, "id" : "3" }', '{"fixed":[1.10]}', '{"name":"\\ud800"}', '{"name":1.0}'],
      '{"deep":{"a":[1.10,"\\u00e9",{"b":-0}]}}',
    ];
    const random = dice(seed);
    const [table, gap, omits] = [tableOf(random, odd), random.pick(["", " "]), random.chance(0.5)];
    const nests = random.pick([undefined, undefined, '{"a":[1,"x"],"b":{}}', "[1.50]"]);
    const json = (text) =>
      /^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/.test(text) ? text : text ? JSON.stringify(text) : "null";
    const lineOf = (cells) => {
      const members = cells.flatMap((text, i) => (omits && !text ? [] : `"${table.kinds[i]}":${gap}${json(text)}`));
      return `{${[...members, ...(nests ? [`"deep":${nests}`] : [])].join(`,${gap}`)}}`;
    };
    return check({ ...table, kinds: [...table.kinds, ...(nests ? ["deep"] : [])] }, "in.jsonl", linesOf(table, lineOf));
  });
});

it("a tally of values is their profile", async () => {
  const { pick, upTo } = dice(14);
  const pieces = [..."0 1 12 123 . , - + e E \u00a0 \u2212 Z :00 :60 n/a T24:00 T23:59".split(" "), " "];
  const starts = ["", "", "", "2024-02-29", "1900-02-29", "0000-01-31", "2026-04-31"];
  const text = () => pick(starts) + Array.from({ length: upTo(4) }, () => pick(pieces)).join("");
  const values = [...SURPRISES, ...Array.from({ length: 1500 }, text)];
  const profile = await inSession(folderWith({}), [], ({ engine }) =>
    profileOf(engine, "(SELECT 1)", values.map(literal)),
  );
  for (const [i, value] of values.entries()) expect(profile[i], value).toMatchObject(new Tally().add(value).seen);
});

describe.each([
  ["in.csv", "id,amount\n1,2.50\n", "2,1.255\n"],
  ["in.jsonl", '{"id":1,"amount":2.50}\n', '{"id":2,"amount":1.255}\n'],
])("a small %s", (file, content, more) => {
  it("takes no statement, and so leaves nothing in the engine", async () => {
    await inSession(folderWith({ [file]: content }), [{ file }], async (session) => {
      const statements = vi.spyOn(session.engine, "interruptible");
      const { records } = await readRecordFile(session, { file });
      expect([statements.mock.calls, records.columns.map(({ type }) => type)]).toEqual([
        [],
        ["BIGINT", "DECIMAL(18,2)"],
      ]);
    });
  });

  it("fails the job if it grows after it was checked", async () => {
    const folder = folderWith({ [file]: content });
    const work = async (session) => {
      const { records } = await readRecordFile(session, { file });
      appendFileSync(join(folder, file), more);
      await session.engine.table(records.sql);
    };
    await expect(inSession(folder, [{ file }], work)).rejects.toThrow(`${file} was changed while this job read it`);
  });
});

it("threads that sift a large file miss no row, and keep count of its lines", SLOW, async () => {
  const { upTo } = dice(14);
  const lines = Array.from(
    { length: 160_000 },
    (_, i) => `{"id":${i},"amount":1.25,"note":"${"x".repeat(200 + (i % 50))}"}`,
  );
  const bad = [...new Set(Array.from({ length: 6 }, () => upTo(lines.length)))].sort((a, b) => a - b);
  for (const line of bad) lines[line - 1] = '{"id":';
  lines[22_222] = '{"amount":1.255}';
  const source = { file: "in.jsonl", dataPolicy: "controlled" };
  await inSession(folderWith({ "in.jsonl": lines.join("\n") }), [source], async (session) => {
    const { records, rejects } = await readRecordFile(session, source);
    expect((await session.engine.rows(rejects.sql)).map(({ line }) => Number(line))).toEqual(bad);
    expect(await session.engine.rows(`SELECT count(*) AS n, max(amount) AS most FROM (${records.sql})`)).toEqual([
      { n: `${lines.length - bad.length}`, most: "1.255" },
    ]);
  });
});
