import { parseKeepingDigits } from "../base/json-text.ts";
import { formatBytes, LIMITS } from "../base/limits.ts";
import { refuse } from "../base/problems.ts";
import type { Outcome } from "../core/definition/outcomes.ts";
import { stepOf } from "../core/definition/pipeline.ts";
import type { Step } from "../core/definition/pipeline.ts";
import type { Try } from "../core/flow/course.ts";
import { sensitiveIn } from "../runs/documents/sensitive.ts";
import type { SensitiveValues } from "../runs/documents/sensitive.ts";
import { findRun } from "../runs/run.ts";
import type { Run } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";
import { allUnits, attemptPath, fanOutOf } from "../runs/unit.ts";
import { errorOfUnit, hasSucceeded, keptOf, unitPath } from "../store/runs/unit-row.ts";
import type { Kept, UnitRow } from "../store/runs/unit-row.ts";
import { loadText, sizeOf } from "../store/texts.ts";
import type { StoredText } from "../store/texts.ts";
import type { ReadBudget } from "./read-budget.ts";
import { endedBy, triesOf } from "./recorded.ts";
import type { TestDefinitions } from "./test-definitions.ts";

export interface SavedMock {
  for?: string;
  outcome?: Outcome;
  seconds?: number;
  output?: unknown;
}

/** A reply of the API takes 6 MB. */
export const MOST_TEST_BYTES = 4 * 1024 * 1024;

export function refuseAsTooLarge(): never {
  const message = `The run is too large to save: with its outputs, the test would pass ${formatBytes(MOST_TEST_BYTES)}.`;
  return refuse([
    { code: "run-too-large", path: [], message, remedy: "Save a smaller run, or one of its child runs." },
  ]);
}

/** For a job that was still to end when its run was stopped. */
export function endless({ row: { startedAt, endedAt = startedAt } }: Run): SavedMock {
  return { seconds: Math.min(Math.ceil((endedAt - startedAt) / 1000) + 3600, LIMITS.durationSeconds) };
}

/** Makes a mock of each attempt of a run. */
export class TestMocks {
  readonly byKey = new Map<string, SavedMock[]>();
  /** The top run's steps that a rerun took over. */
  readonly kept = new Map<Step, Kept["how"]>();
  private hidden?: SensitiveValues;
  private room = MOST_TEST_BYTES;

  /** Without `definitions`, a step that runs a child is mocked itself, and not the jobs in the child. */
  constructor(
    private readonly services: Services,
    private readonly budget: ReadBudget,
    private readonly top: Run,
    private readonly definitions?: TestDefinitions,
  ) {}

  /** Gives false if a child cannot be played again: it has expired, or was stopped by something other than its parent. */
  async add(run: Run, above = ""): Promise<boolean> {
    const prefix = above && `${this.definitions?.aliasOf("pipeline", run.pipeline.name, run.row.version)}/`;
    for await (const unit of this.budget.through(allUnits(this.services, run))) {
      const step = stepOf(run.pipeline, unit.step);
      const isWhole = (unit.item ?? unit.turn) === undefined;
      const kept = keptOf(unit)?.how;
      if (isWhole && kept && !above) this.kept.set(step, kept);
      if (!kept && (step.job?.delay ?? fanOutOf({ ...unit, step }))) continue;
      if (kept === "marked" || (step.job?.delay && !isWhole)) continue;
      const mocks = this.byKey.get(prefix + step.id) ?? [];
      for (const [i, each] of triesOf(run, step, unit).entries()) {
        const path = above + (kept ? unitPath(unit) : attemptPath(unit, i + 1));
        if (step.job?.runsChild && this.definitions) {
          if (!(await this.addChild(unit, i + 1, each, path))) return false;
          continue;
        }
        const mock = await this.mockOf(step, each, i + 1 === unit.attempts.length ? unit : undefined);
        mocks.push(isWhole && !above ? mock : { for: path, ...mock });
        this.byKey.set(prefix + step.id, mocks);
      }
    }
    return true;
  }

  async load(stored: StoredText): Promise<unknown> {
    if ((this.room -= sizeOf(stored)) < 0) refuseAsTooLarge();
    this.hidden ??= await sensitiveIn(this.services, this.top);
    return this.hidden.inValue(parseKeepingDigits(await loadText(this.services, stored)));
  }

  private async addChild(unit: UnitRow, attempt: number, { end }: Try, path: string): Promise<boolean> {
    const note = unit.attempts[attempt - 1]?.child;
    const child = note && (await findRun(this.services, note.id));
    if (!child || child.row.endedAt === undefined) return false;
    if (end === "timeout" && child.row.status !== "CANCELLED") return false;
    return !(end === "ERROR" && endedBy(child.row) === "outside") && this.add(child, `${path}/`);
  }

  private async mockOf({ timeout = Infinity }: Step, { ms, end }: Try, last?: UnitRow): Promise<SavedMock> {
    if (end === "cut") return endless(this.top);
    if (end === "timeout") return { seconds: timeout };
    const seconds = Math.min(ms, 1000 * timeout - 1) / 1000;
    const [output, error] = [hasSucceeded(last) ? last.output : undefined, errorOfUnit(last)];
    return {
      outcome: end,
      seconds,
      output: end === "ERROR" ? error && { error } : output && (await this.load(output)),
    };
  }
}
