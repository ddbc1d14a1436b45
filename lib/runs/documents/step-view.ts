import { LIMITS } from "../../base/limits.ts";
import { usesOf } from "../../core/definition/expression.ts";
import type { Params } from "../../core/definition/params/params.ts";
import type { Step } from "../../core/definition/pipeline.ts";
import type { RunVariable } from "../../core/definition/references.ts";
import { includes } from "../../core/definition/step-set.ts";
import { Origins } from "../../core/flow/documents.ts";
import type { Origin } from "../../core/flow/documents.ts";
import { parseDocument } from "../../job-kit/documents.ts";
import { JobFailure, onlyJobFailure } from "../../job-kit/failure.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { callWorker } from "../../workers/function.ts";
import { flowOf } from "../run.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";
import { Documents } from "./documents.ts";
import { sensitiveIn } from "./sensitive.ts";
import type { SensitiveValues } from "./sensitive.ts";

/** Room for a cold start and for loading the input, beyond an expression's own limit. */
const EVALUATION_SECONDS = 6 * LIMITS.expressionSeconds;

/** The type of job that evaluates one expression. */
const EXPRESSION_JOB = "transform";

/**
 * The run as a step sees it, which is as it was when the step started, so every attempt reads the same. With no step,
 * it is the run as the pipeline's `output` sees it. What is too large, or fails, is thrown as a JobFailure.
 */
export class StepView {
  private readonly origins: Origins;
  private hidden?: Promise<SensitiveValues>;

  constructor(
    private readonly services: Services,
    private readonly run: Run,
    private readonly step?: Step,
  ) {
    const now = flowOf(run);
    const { startedAt, decidedAfter } = step ? now.stateOf(step) : {};
    if (step && startedAt === undefined) throw new Error(`The machine reached ${step.id}, which may not run.`);
    this.origins = new Origins(
      run.pipeline,
      (step && decidedAfter !== run.row.journal.length ? flowOf(run, decidedAfter) : now).states,
    );
  }

  sensitive(): Promise<SensitiveValues> {
    return (this.hidden ??= sensitiveIn(this.services, this.run));
  }

  input(): Promise<string> {
    return this.load(this.step ? this.origins.inputOf(this.step) : this.origins.ofLastSteps(), "The input");
  }

  /** `$steps` holds only the outputs that these expressions can read, so that no other is loaded. */
  async variables(expressions: readonly string[], params: Params): Promise<string> {
    const paths = expressions.flatMap(usesOf).flatMap(({ variable, fields }) => (variable === "steps" ? [fields] : []));
    const steps = this.run.pipeline.steps.flatMap((step) => {
      const reading = paths.filter(([id = step.id]) => id === step.id);
      const isVisible = reading.length > 0 && (!this.step || includes(this.step.ancestors, step));
      return isVisible ? [{ step, withOutput: reading.some(([, field]) => field !== "status") }] : [];
    });
    const { id, pipeline, version, logicalTime, previousTick = null, startedAt } = this.run.row;
    const run: RunVariable = {
      id,
      pipeline,
      version,
      logicalTime: new Date(logicalTime).toISOString(),
      previousTick: previousTick === null ? null : new Date(previousTick).toISOString(),
      startedAt: new Date(startedAt).toISOString(),
    };
    const loaded = await this.load(this.origins.stepsVariable(steps), "What $steps holds");
    return `{"params":${JSON.stringify(params)},"run":${JSON.stringify(run)},"steps":${loaded}}`;
  }

  /** An expression that is no job's own is still users' code, so the island's worker evaluates it. Gives JSON text. */
  async evaluate(what: string, expr: string, input: string, params: Params): Promise<string> {
    const limits = { seconds: EVALUATION_SECONDS, deadline: this.services.clock.now() + EVALUATION_SECONDS * 1000 };
    try {
      const documents = { input, variables: await this.variables([expr], params), params };
      const request = {
        type: EXPRESSION_JOB,
        ...originOf(this.run, this.step),
        with: { expr },
        hidden: (await this.sensitive()).texts,
        ...documents,
        ...limits,
      };
      const result = await callWorker(this.services, request, this.run.row.id);
      if ("error" in result) throw new JobFailure(result.error.name, result.error.message);
      parseDocument(result.output, "Its value");
      return result.output;
    } catch (error) {
      const { name, message } = onlyJobFailure(error);
      throw new JobFailure(name, `In ${what}: ${message}`);
    }
  }

  private async load(origin: Origin, what: string): Promise<string> {
    return (await Documents.of(this.services, this.run, [origin])).text(origin, what);
  }
}

/** What a job is told of the step and the run that it works for. */
export function originOf(
  { row: { island, pipeline, logicalTime, timezone } }: Run,
  step?: Step,
): Pick<JobRequest, "island" | "pipeline" | "step" | "logicalTime" | "timezone"> {
  return { island, pipeline, step: step?.id ?? "", logicalTime, timezone };
}
