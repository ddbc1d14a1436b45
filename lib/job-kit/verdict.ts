import { LIMITS } from "../base/limits.ts";
import { oneLine } from "../base/problems.ts";
import { VERDICTS_OF } from "../core/definition/outcomes.ts";
import type { Verdict } from "../core/definition/outcomes.ts";
import type { Step } from "../core/definition/pipeline.ts";
import { isRecord } from "../core/definition/shape.ts";
import { documentTooLarge, parseDocument } from "./documents.ts";
import { JobFailure } from "./failure.ts";
import { MASK } from "./secrets/redactor.ts";

/** Throws a JobFailure if the output is not a document, or gives no verdict that the step's kind has. */
export function verdictIn(
  { kind, job, sensitive }: Pick<Step, "kind" | "job" | "sensitive">,
  output: string,
  given?: string,
): Verdict {
  // The parser would quote the text.
  const document = parseDocument(output, "The output", sensitive ? () => MASK : undefined);
  const holder = job?.verdictField && isRecord(document) ? document[job.verdictField] : document;
  const verdict = given ?? (kind === "processing" ? "OK" : isRecord(holder) ? holder.outcome : undefined);
  const allowed = VERDICTS_OF[kind];
  if (allowed.includes(verdict as Verdict)) return verdict as Verdict;
  const found =
    verdict === undefined
      ? "its output has no `outcome`"
      : `it gave ${sensitive ? "another" : oneLine(JSON.stringify(verdict), 60)}`;
  throw new JobFailure("InvalidVerdict", `A ${kind} job must give the outcome ${allowed.join(" or ")}, but ${found}.`);
}

export function refuseIfTooLargeToHide(output: string): void {
  if (Buffer.byteLength(output) > LIMITS.sensitiveBytes)
    throw documentTooLarge("A sensitive output", LIMITS.sensitiveBytes);
}
