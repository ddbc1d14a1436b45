import * as z from "zod";
import { refuse } from "../../base/problems.ts";
import { timeSchema } from "../../base/time.ts";
import { paramText } from "../definition/params/schema.ts";

export const startRequest = z.strictObject({
  input: z.unknown().optional().describe("The first steps' input; by default {}"),
  params: z.record(z.string(), paramText).optional().describe("Plain text, which is never expanded"),
  version: z.int().min(1).optional().describe("By default the latest"),
  logicalTime: timeSchema.optional().describe("By default the start time"),
});

export type StartRequest = Omit<z.output<typeof startRequest>, "input"> & {
  /** As JSON text. */
  input?: string;
};

/** The JSON text of an input that has already been parsed. */
export function inputText(input: unknown): string | undefined {
  try {
    return JSON.stringify(input);
  } catch {
    return refuse([
      { code: "invalid-input", path: ["input"], message: "The input is nested too deeply.", remedy: "Flatten it." },
    ]);
  }
}
