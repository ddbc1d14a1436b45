/** From best to worst. */
export const VERDICTS = ["OK", "WARNING", "KO"] as const;
export const OUTCOMES = [...VERDICTS, "ERROR"] as const;
export const KINDS = ["processing", "matching", "quality"] as const;
export const STEP_STATUSES = [...OUTCOMES, "SKIPPED", "BLOCKED", "WAITING", "RUNNING", "CANCELLED"] as const;

export type Verdict = (typeof VERDICTS)[number];
export type Outcome = (typeof OUTCOMES)[number];
export type Kind = (typeof KINDS)[number];
export type StepStatus = (typeof STEP_STATUSES)[number];

export const VERDICTS_OF: Record<Kind, readonly Verdict[]> = {
  processing: ["OK"],
  matching: ["OK", "KO"],
  quality: VERDICTS,
};

export function isVerdict(status: unknown): status is Verdict {
  return VERDICTS.includes(status as Verdict);
}

export function isOutcome(status: unknown): status is Outcome {
  return OUTCOMES.includes(status as Outcome);
}

/** OK if there are none. */
export function worst<T extends Outcome>(outcomes: readonly T[]): T | "OK" {
  return outcomes.reduce<T | "OK">((a, b) => (OUTCOMES.indexOf(b) > OUTCOMES.indexOf(a) ? b : a), "OK");
}
