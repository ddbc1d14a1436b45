import { expect, test } from "vitest";
import { positionsOf } from "../../lib/console/canvas/layout.ts";

test("every edge of the largest graph leads to the right, and one with a cycle is still laid out", () => {
  const boxes = Array.from({ length: 500 }, (_, i) => ({ id: `t${i}`, height: 52 }));
  const pairs = boxes.slice(7).flatMap(({ id }, i) => [
    [`t${i}`, id],
    [`t${(i * i * 31 + 7) % (i + 1)}`, id],
  ]);
  const places = positionsOf({ boxes, pairs });
  expect(pairs.filter(([from, to]) => places.get(from).x >= places.get(to).x)).toEqual([]);
  expect(positionsOf({ boxes, pairs: [...pairs, ["t21", "t0"]] }).size).toBe(500);
});
