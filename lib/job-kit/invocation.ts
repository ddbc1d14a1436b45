import * as z from "zod";
import type { Invocation } from "../aws/functions.ts";
import { JobFailure } from "./failure.ts";

const functionError = z.object({ errorType: z.string().default("FunctionError"), errorMessage: z.string() });

/** The payload of a call that succeeded. */
export function payloadOf({ failed, payload }: Invocation): string {
  if (!failed) return payload;
  const { data } = functionError.safeParse(JSON.parse(payload));
  throw new JobFailure(data?.errorType ?? "FunctionError", data?.errorMessage ?? payload);
}
