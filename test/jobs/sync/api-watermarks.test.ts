import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE, timedBench } from "../../support/copying.ts";
import { evaluator, json, serving } from "../../support/http.ts";
import { dice } from "../../support/random-graphs.ts";
import { SLOW } from "../../support/suites.ts";

const iso = (time) => new Date(time).toISOString();
const FORMS = {
  instant: (time) => iso(time + 2 * HOUR).replace("Z", "+02:00"),
  west: (time) => iso(time - 8 * HOUR).slice(0, 19),
  date: (time) => iso(time).slice(0, 10),
  id: (_, id) => id,
};

/** It leaves out the value that it is told, and gives the newest records first. */
async function shop(rows) {
  const order = (value) => (/^\d+$/.test(value) ? Number(value) : Date.parse(value.replace(/(T[\d:]+)$/, "$1Z")));
  const server = await serving(({ query: { since, offset = 0 } }) => {
    const found = rows.filter(({ at }) => since === undefined || order(String(at)) > order(since)).reverse();
    return json({ total: found.length, items: found.slice(Number(offset), Number(offset) + 700) });
  });
  const url = `${server.url}/orders?since=\${watermark}&key=\${TOKEN}`;
  return { ...server, from: { url, records: "items", next: '$offset < total ? {"offset": $offset}' } };
}

async function expectCopiedOnce(form, key, seed) {
  const { chance, pick, upTo } = dice(seed);
  const [rows, secrets] = [[], {}];
  const { from, calls } = await shop(rows);
  const { clock, sync, held } = timedBench({ evaluator, secrets });
  const settings = { from, to: "out.csv", watermark: "at", key };
  const more = { secrets: { TOKEN: "shop" } };
  let [id, open] = [0, []];
  const make = (count) => Array.from({ length: count }, () => ({ id: ++id, at: FORMS[form](clock.time, id), n: 0 }));
  for (let round = 0; round < 7; round++) {
    const began = clock.time;
    open.push(...make(upTo(2)).map((row) => ({ began, row })));
    clock.time += 1000;
    rows.push(...make(round === 0 || chance(0.2) ? 1100 : upTo(4)));
    if (key && form !== "id") Object.assign(pick(rows), { at: FORMS[form](clock.time), n: round });
    secrets.shop = `token-of-round-${round}`;
    await sync(settings, more);
    if (chance(0.3)) expect((await sync(settings, more)).rowCount).toBe(0);
    clock.time += round === 3 ? 3 * DAY : pick([MINUTE, 55 * MINUTE, DAY]);
    const due = open.filter((each) => round === 6 || clock.time - each.began >= HOUR - 1000 || chance(0.2));
    open = open.filter((each) => !due.includes(each));
    rows.push(...due.map(({ row }) => row));
  }
  const before = calls.length;
  await sync(settings, more);
  expect(await held("out.csv", "id, n")).toEqual(rows.map((row) => `${row.id} ${row.n}`).sort());
  expect(calls[0].query).toEqual({ key: "token-of-round-0" });
  expect(calls[before].query.since).toMatch(
    { instant: /^[\d-]+T[\d:]+Z$/, west: /^[\d-]+T[\d:]+$/, date: /^[\d-]{10}$/, id: /^\d+$/ }[form],
  );
}

test("each record of a changing API is copied once", () => expectCopiedOnce("instant", undefined, 1));

test.for(Object.keys(FORMS).flatMap((form) => [undefined, "id"].map((key, i) => [form, key, 2 + i])))(
  "each record is copied once by a watermark like %s, with the key %s: seed %i",
  SLOW,
  ([form, key, seed]) => expectCopiedOnce(form, key, seed),
);

test("the second run asks from the window's start, and a replace from the first watermark", async () => {
  const { url, calls } = await serving(() => json([{ id: 1, at: "2024-05-01T12:00:00Z" }]));
  const { sync } = timedBench({ evaluator });
  const from = { url, headers: { "x-filter": "at gt ${watermark}" }, firstWatermark: "1970-01-01" };
  const counts = [];
  for (const mode of ["append", "append", "replace"])
    counts.push((await sync({ from, to: "out.csv", watermark: "at", mode })).rowCount);
  expect(counts).toEqual([1, 0, 1]);
  expect(calls.map(({ headers }) => headers["x-filter"].slice(6))).toEqual([
    "1970-01-01",
    "2024-05-01T09:59:59Z",
    "1970-01-01",
  ]);
});

test("two accounts at one URL have a watermark each", async () => {
  const days = { "key-of-north": "2024-05-09", "key-of-south": "2024-05-01" };
  const { url } = await serving(({ headers, query }) =>
    json([{ at: days[headers.key] }].filter(({ at }) => at > (query.since ?? ""))),
  );
  const { sync, held } = timedBench({ evaluator, secrets: { north: "key-of-north", south: "key-of-south" } });
  const from = { url: `${url}?since=\${watermark}`, headers: { key: "${KEY}" } };
  for (const KEY of ["north", "south", "north", "south"])
    await sync({ from, to: "out.csv", watermark: "at" }, { secrets: { KEY } });
  expect(await held("out.csv", '"at"')).toEqual(["2024-05-01", "2024-05-09"]);
});

test.for([
  ["id", [1, 2, 3], 4, "2"],
  ["id", [1, 2, 4, 999_999], 3, "1"],
  ["id", [2, 3], 1, undefined],
  ["id", [0, 2], 1, undefined],
  ["id", [1, 2, 2, 3], 1, undefined],
  ["created", [1_700_000_000, 1_700_010_000], 1_700_009_000, "1700002799"],
  ["updatedAt", [1_700_010_000_000], 1_700_009_000_000, "1700002799999"],
])("a small feed whose %s is %j sends a number on its second run, and finds %i", async ([name, values, late, sent]) => {
  const rows = values.map((value, n) => ({ [name]: value, n }));
  const { url, calls } = await serving(({ query }) => json(rows.filter((row) => row[name] > (query.since ?? -1))));
  const { sync, held } = timedBench({ evaluator });
  const settings = { from: { url: `${url}?since=\${watermark}` }, to: "out.csv", watermark: name };
  await sync(settings);
  rows.push({ [name]: late, n: 9 });
  await sync(settings);
  expect([calls[1].query.since, await held("out.csv", "n")]).toEqual([sent, rows.map(({ n }) => String(n))]);
});

test("a small feed of other numbers sends one once `lateness` has passed", async () => {
  const rows = [10, 40, 999_997, 999_998, 999_999].map((rank) => ({ rank }));
  const { url, calls } = await serving(({ query }) => json(rows.filter(({ rank }) => rank > (query.since ?? 0))));
  const { clock, sync, held } = timedBench({ evaluator });
  for (const rank of [35, 50, 60]) {
    await sync({ from: { url: `${url}?since=\${watermark}` }, to: "out.csv", watermark: "rank" });
    rows.push({ rank });
    clock.time += DAY;
  }
  expect(calls.map(({ query }) => query.since)).toEqual([undefined, undefined, "39"]);
  expect(await held("out.csv", "rank")).toEqual(["10", "35", "40", "50", "999997", "999998", "999999"]);
});
