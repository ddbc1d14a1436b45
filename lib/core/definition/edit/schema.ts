import * as z from "zod";
import { nameSchema } from "../name-schema.ts";
import { OUTCOMES } from "../outcomes.ts";
import { stepFields } from "../schema.ts";

const id = z.string().describe("The id of the step to edit");
const step = z.record(z.string(), z.unknown()).describe("The new step, as in a definition but with no `needs`");
const edge = z.string().min(1);

export const editSchema = z
  .discriminatedUnion("op", [
    z.strictObject({
      op: z.literal("add"),
      step,
      after: z
        .union([edge, z.array(edge)])
        .optional()
        .describe("A step, a branch such as check.KO, or a list of them to join. Absent for a first step"),
      insert: z.boolean().optional().describe("Put it in front of the steps that are already there, not beside them"),
    }),
    z.strictObject({ op: z.literal("addToBlock"), id, step }),
    z.strictObject({ op: z.literal("removeFromBlock"), id }),
    z.strictObject({
      op: z.literal("rename"),
      id,
      newId: nameSchema.optional(),
      name: stepFields.name.nullable().describe("The alias to show; null removes it"),
    }),
    z.strictObject({ op: z.literal("enable"), id }),
    z.strictObject({ op: z.literal("disable"), id }),
    z.strictObject({ op: z.literal("delete"), id }),
    z.strictObject({
      op: z.literal("setFork"),
      id,
      fork: z.array(z.enum(OUTCOMES)).describe("The outcomes with a branch of their own; none removes the fork"),
    }),
    z.strictObject({
      op: z.literal("setPhase"),
      id,
      node: z.string().describe("A node of the step's record graph, by id or guiName"),
      phase: z.int().min(0),
    }),
  ])
  .meta({ id: "Edit" });

export type Edit = z.output<typeof editSchema>;
export type EditOf<Op extends Edit["op"]> = Extract<Edit, { op: Op }>;

const ids = z.array(z.string());

export const changeSchema = z.object({
  added: ids,
  removed: ids,
  updated: ids.describe("The steps that remain and are written differently"),
  renamed: z.object({ from: z.string(), to: z.string() }).optional(),
  warnings: z.array(z.object({ code: z.string(), step: z.string().optional(), message: z.string() })),
});

/** What one edit did. Ids are in the order of the file, members of blocks included. */
export type Change = z.output<typeof changeSchema>;
