import * as z from "zod";
import { MOST_PAYLOAD_BYTES } from "../aws/quotas.ts";
import type { Invocation } from "../aws/functions.ts";
import { nameSchema } from "../definition/name-schema.ts";
import { expressionSchema } from "../definition/schema.ts";
import { defineJob, JobFailure } from "./job.ts";
import { documentTooLarge } from "./output.ts";

const functionError = z.object({ errorType: z.string().default("FunctionError"), errorMessage: z.string() });

/** The payload of a call that succeeded. */
export function payloadOf({ failed, payload }: Invocation): string {
  if (!failed) return payload;
  const { data } = functionError.safeParse(JSON.parse(payload));
  throw new JobFailure(data?.errorType ?? "FunctionError", data?.errorMessage ?? payload);
}

export const lambda = defineJob({
  type: "lambda",
  schema: z.strictObject({
    function: nameSchema.describe("An alias that the environment grants to the island"),
    payloadFrom: expressionSchema.optional().describe("An expression on the step's input that gives the event"),
  }),
  expressions: ["payloadFrom"],
  inputKey: "payloadFrom",
  runsIn: "job",
  async run({ island, with: settings, input }, { services, signal, log }) {
    if (Buffer.byteLength(input) > MOST_PAYLOAD_BYTES)
      throw documentTooLarge("The function's input", MOST_PAYLOAD_BYTES);
    const invocation = await services.aws.functions.invoke(
      services.grantsOf(island).functionFor(settings.function),
      input,
      signal,
    );
    log(invocation.log);
    return payloadOf(invocation);
  },
});
