import * as z from "zod";
import type { StepStatus } from "../definition/outcomes.ts";

// What a compiled machine sends to the functions, and what it reads in their replies.

/** The error that uses up one of a step's own retries. Any other is Stepyard's or AWS's, and is retried apart. */
export const JOB_ERROR = "JobError";

/** The part of the states language's context object that the functions read. */
const context = z.object({
  Execution: z.object({ Input: z.object({ run: z.string() }) }),
  State: z.object({ RetryCount: z.int() }),
});

export const jobCall = z.object({ step: z.string(), token: z.string().optional(), context });

export const controlCall = z.discriminatedUnion("op", [
  z.object({ op: z.literal("gate"), step: z.string(), token: z.string(), context }),
  z.object({
    op: z.literal("fail"),
    step: z.string(),
    caught: z.object({ Error: z.string().nullish(), Cause: z.string().nullish() }),
    context,
  }),
  z.object({ op: z.literal("join"), step: z.string().optional(), context }),
  z.object({ op: z.literal("finish"), context }),
]);

export type ControlCall = z.output<typeof controlCall>;
export type Caught = Extract<ControlCall, { op: "fail" }>["caught"];

export interface Reply {
  /** The step that the reply is about, or empty. */
  step: string;
  status: StepStatus | "";
  /** The steps from there on that may run now. */
  run: string[];
}

export interface FinishReply {
  status: string;
  error: string;
  cause: string;
}

/** States entered after the finish call: a Choice, then Succeed or Fail. */
export const STATES_AFTER_FINISH = 2;
