import * as z from "zod";
import { oneLine } from "../../base/problems.ts";

export const stepError = z.object({ name: z.string(), message: z.string() });

export type StepError = z.output<typeof stepError>;

/** Makes an error fit a row, and the `cause` of a Step Functions call. */
export function bounded({ name, message }: StepError): StepError {
  return { name: oneLine(name, 100), message: message.length > 4000 ? oneLine(message, 4000) : message };
}
