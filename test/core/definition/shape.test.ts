import { expect, test } from "vitest";
import * as z from "zod";
import { parse } from "../../../lib/core/definition/shape.ts";

test.for(
  [z.enum(["OK", "KO"]), z.literal("OK"), z.string(), z.union([z.literal("a"), z.int()])].map((field) => [
    field.type,
    field,
  ]),
)("a required %s that is left out is reported as missing", ([, field]) => {
  expect(() => parse(z.strictObject({ outcome: field }), { value: {} })).toThrow(/"outcome" is missing/);
});
