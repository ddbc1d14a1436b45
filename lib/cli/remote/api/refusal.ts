import { STATUS_CODES } from "node:http";
import * as z from "zod";
import { parsedOrNothing } from "../../../api/contract/client.ts";
import type { WireReply } from "../../../api/contract/client.ts";
import { problemSchema } from "../../../api/contract/problem.ts";
import { InvalidInput, oneLine, quote } from "../../../base/problems.ts";
import { badInput, CallFailed } from "./failures.ts";

// Turns an answer that is not a success into an error for the user.

/** How API Gateway refuses a call that never reaches Stepyard. */
export const gatewayError = z.object({ message: z.string() });

const REMEDIES: Record<number, string> = {
  401: "Check STEPYARD_TOKEN, which may have expired. Unset it to sign with AWS credentials.",
  403: "Check your credentials, and the rights that they are granted.",
  404: "Check the name or the id, and --url.",
  412: "Someone else is editing it. Look at their change, and push again.",
};

export function isPassing({ status }: WireReply): boolean {
  return status === 429 || status >= 500;
}

export function errorOf(answer: WireReply, address: string): Error {
  const { status, headers, text } = answer;
  const value = parsedOrNothing(text);
  if (status < 400) {
    const target = quote(headers.get("location") ?? "");
    return new CallFailed(`${address} redirects to ${target}, which is not followed. Give the API's own address.`);
  }
  const problem = problemSchema.safeParse(value).data;
  if (problem?.errors.length) return new InvalidInput(problem.errors);

  const title = STATUS_CODES[status] ?? "Error";
  const detail = oneLine(problem?.detail ?? gatewayError.safeParse(value).data?.message ?? "", 1000);
  const told = `${address} answered ${status} ${title}${detail && detail !== title ? `: ${detail}` : "."}`;
  if (isPassing(answer)) return new CallFailed(told);
  const code = title.toLowerCase().replaceAll(" ", "-");
  const remedy = REMEDIES[status] ?? "The request was refused.";
  return badInput(
    code,
    problem ? detail : told,
    address.startsWith("file:") ? remedy.replace("--url", "--data") : remedy,
  );
}
