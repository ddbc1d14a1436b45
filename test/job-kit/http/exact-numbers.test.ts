import jsonata from "jsonata";
import { expect, test } from "vitest";
import { exactLines } from "../../../lib/job-kit/http/exact-numbers.ts";
import { dice } from "../../support/random-graphs.ts";

const linesOf = async (expr, text) =>
  (
    await exactLines(
      text,
      (input) => jsonata(expr).evaluate(input),
      (_, value) => value,
    )
  )?.split("\n");

const VALUES =
  `0 0.0 0.00 -0 1.1 1.10 1.100 10 10.00 1e3 1E+3 1000 -2.50 9007199254740992 9007199254740993 1234567890123456
  "9007199254740993" "1.10" 0.1 0.10000000000000001 0.1000000000000000000001 1e400 1700000000.123456 null [1.10,1.1]
  {"n":12345678901234567890.10} "a\\"1.10"`.split(/\s+/);

test.for([1, 2, 3, 4, 5])("every value keeps its spelling, however the records are made: seed %i", async (seed) => {
  const { pick } = dice(seed);
  const rows = Array.from({ length: 60 }, (_, n) => ({ n, a: pick(VALUES), b: pick(VALUES) }));
  const whole = ({ n, a, b }) => `{"n":${n},"a":${a},"b":${b}}`;
  const text = `{"rate": 2.50, "items": [${rows.map(whole).join(",\n")}]}`;
  expect(await linesOf("items", text)).toEqual(rows.map(whole));
  expect(await linesOf("items[n > 9]^(>n)", text)).toEqual(rows.slice(10).reverse().map(whole));
  expect(await linesOf('items.{"x": b, "y": a, "z": n * 2}', text)).toEqual(
    rows.map(({ n, a, b }) => `{"x":${b},"y":${a},"z":${n * 2}}`),
  );
  expect(await linesOf('items.$merge([$, {"rate": $$.rate}])', text)).toEqual(
    rows.map((row) => whole(row).replace(/}$/, ',"rate":2.50}')),
  );
});

test("a filter sees the number itself, and what it lets through keeps its digits", async () => {
  const text = '[{"p":0.00,"id":1},{"p":1.10,"id":9007199254740993},{"p":2.50,"id":9007199254740992}]';
  expect(await linesOf('$[p > 0].{"price": p, "key": id}', text)).toEqual([
    '{"price":1.10,"key":9007199254740993}',
    '{"price":2.50,"key":9007199254740992}',
  ]);
  expect(await linesOf('$[p = 1.1].{"twice": p * 2}', text)).toEqual(['{"twice":2.2}']);
});

test("a long number is not rounded on its way into a text, nor computed with", async () => {
  const text = '{"id":1234567890123456,"at":1700000000.123456}';
  expect(await linesOf('id & "/" & at', text)).toEqual(['"1234567890123456/1700000000.123456"']);
  await expect(linesOf("id + 1", text)).rejects.toMatchObject({ message: expect.stringContaining("15 digits") });
});
