import * as z from "zod";
import { isOutcome, OUTCOMES, VERDICTS_OF } from "../definition/outcomes.ts";
import type { Outcome, StepStatus } from "../definition/outcomes.ts";
import type { Pipeline, Step } from "../definition/pipeline.ts";
import type { When } from "../definition/schema.ts";
import { Preconditions } from "./preconditions.ts";

const branchSchema = z.object({
  step: z.string(),
  outcomes: z.array(z.enum(OUTCOMES)).optional().describe("Of a fork: the outcomes of the step that take the branch"),
  when: z.string().optional().describe("Of a step that runs only on a failure or a condition: its rule"),
  to: z.array(z.string()).describe("The steps that the branch leads to"),
});

export const coverageSchema = z.object({
  pipeline: z.string(),
  branches: z.int().describe("How many can be taken"),
  untaken: z.array(branchSchema),
});

export type Branch = z.output<typeof branchSchema>;
export type PipelineCoverage = z.output<typeof coverageSchema>;

export function formatWhen(when: When, isInner = false): string {
  if (typeof when === "string") return when;
  if ("success" in when) return `${when.success} succeeded`;
  if ("failed" in when) return `${when.failed} failed`;
  const [parts, word] = "all" in when ? [when.all, " and "] : [when.any, " or "];
  const text = parts.map((part) => formatWhen(part, true)).join(word);
  return isInner && parts.length > 1 ? `(${text})` : text;
}

/** The branches of the step's fork, empty ones too. Outcomes that lead to the same steps are one, unless `fork` parts them. */
export function forkOf(step: Step): { outcomes: Outcome[]; to: string[] }[] {
  if (step.block) return [];
  const groups = new Map<string, { outcomes: Outcome[]; to: string[] }>();
  for (const outcome of [...VERDICTS_OF[step.kind], ...(step.errorForked ? ["ERROR" as const] : [])]) {
    const to = step.downstream
      .filter(({ needs }) => needs.some(({ source, outcomes }) => source === step && outcomes.includes(outcome)))
      .map(({ id }) => id);
    const key = outcome === "ERROR" || step.fork?.includes(outcome) ? outcome : `to ${to.join()}`;
    groups.set(key, { outcomes: [...(groups.get(key)?.outcomes ?? []), outcome], to });
  }
  return groups.size > 1 ? [...groups.values()] : [];
}

/** Those that some run could take. */
export function branchesOf(pipeline: Pipeline): Branch[] {
  const preconditions = new Preconditions(pipeline);
  const canFail = new Set<Step>();
  for (const step of pipeline.sorted) {
    const runs = step.enabled && !preconditions.isImpossible(preconditions.ofStep(step));
    if (runs || step.upstream.some((each) => canFail.has(each))) canFail.add(step);
  }
  return pipeline.steps.flatMap((step): Branch[] => {
    if (preconditions.isImpossible(preconditions.ofStep(step))) return [];
    const { id, when, needs } = step;
    const mayFail = needs.map(({ source }) => canFail.has(source));
    const isConditional =
      when === "one_failed"
        ? mayFail.includes(true)
        : when === "all_failed"
          ? !mayFail.includes(false)
          : typeof when !== "string";
    return [
      ...(isConditional && needs.length > 0 ? [{ step: id, when: formatWhen(when), to: [id] }] : []),
      ...forkOf(step)
        .filter(({ outcomes }) => !preconditions.isImpossible(preconditions.ofEdge({ source: step, outcomes })))
        .map((branch) => ({ step: id, ...branch })),
    ];
  });
}

/** Notes how the steps of many runs ended. */
export class BranchTally {
  private readonly seen = new Set<string>();

  constructor(private readonly pipeline: Pipeline) {}

  /** The run may be of another version. */
  add(ran: Pipeline, states: readonly { status: StepStatus; startedAt?: number }[]): void {
    for (const { id, index } of ran.steps) {
      const { status, startedAt } = states[index] ?? {};
      if (isOutcome(status)) this.seen.add(`${id}.${status}`);
      if (startedAt !== undefined) this.seen.add(id);
    }
  }

  report(): PipelineCoverage {
    const branches = branchesOf(this.pipeline);
    const isTaken = ({ step, outcomes }: Branch): boolean =>
      outcomes ? outcomes.some((outcome) => this.seen.has(`${step}.${outcome}`)) : this.seen.has(step);
    return {
      pipeline: this.pipeline.name,
      branches: branches.length,
      untaken: branches.filter((each) => !isTaken(each)),
    };
  }
}
