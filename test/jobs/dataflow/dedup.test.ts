import { expect, it } from "vitest";
import { runJob } from "../../support/records.ts";

const KEYS = ["a", "a", null, null, "b", "a", "a", "a", null, "c"];

/** The plainest way to the positions that are kept. */
function kept({ by, keep, count = 1, adjacent, equalNulls = true }) {
  const groups = [];
  const isSame = (i, j) => by.length === 0 || (KEYS[i] === KEYS[j] && (equalNulls || KEYS[i] !== null));
  for (const i of KEYS.keys()) {
    const group = (adjacent ? groups.slice(-1) : groups).find(([first]) => isSame(first, i));
    if (group) group.push(i);
    else groups.push([i]);
  }
  const pick = {
    first: (group) => group.slice(0, count),
    last: (group) => group.slice(-count),
    unique: (group) => (group.length === 1 ? group : []),
  };
  return groups.flatMap(pick[keep]).sort((a, b) => a - b);
}

it("keeps what a plain loop keeps, with each combination of settings", async () => {
  const groupings = [
    { by: [] },
    { by: [], adjacent: true },
    ...[true, false].flatMap((adjacent) => [true, false].map((equalNulls) => ({ by: ["k"], adjacent, equalNulls }))),
  ];
  const keeps = [
    { keep: "first" },
    { keep: "last" },
    { keep: "unique" },
    { keep: "first", count: 2 },
    { keep: "last", count: 2 },
  ];
  const cases = groupings.flatMap((grouping) => keeps.map((keep) => ({ ...grouping, ...keep })));
  const nodes = cases.flatMap((settings, i) => [
    { id: `d${i}`, type: "DEDUP", ...settings },
    { id: `o${i}`, type: "OUTPUT_PORT", field: `o${i}` },
  ]);
  const edges = cases.flatMap((_, i) => [
    { from: "in", to: `d${i}` },
    { from: `d${i}`, to: `o${i}` },
  ]);
  const input = JSON.stringify(KEYS.map((k, n) => ({ k, n })));
  const { output, error } = await runJob(
    "dataflow",
    { nodes: [{ id: "in", type: "INPUT_PORT" }, ...nodes], edges },
    { input },
  );
  expect(error).toBeUndefined();
  for (const [i, settings] of cases.entries())
    expect(
      output[`o${i}`].map(({ n }) => n),
      JSON.stringify(settings),
    ).toEqual(kept(settings));
});
