import { dirname, resolve } from "node:path";
import { InvalidInput, refuse } from "../base/problems.ts";
import type { Problem } from "../base/problems.ts";
import { looksLikeJob } from "../core/definition/catalog-job.ts";
import { inFile } from "../core/definition/source-file.ts";
import type { Report } from "../core/messages/report.ts";
import { inputText } from "../core/messages/start.ts";
import { SimulatedClock } from "../local/clock.ts";
import { fullReport, publisher } from "../local/launch.ts";
import { FolderLibrary } from "../local/library.ts";
import { startRuntime } from "../local/runtime.ts";
import type { Runtime, RuntimeOptions } from "../local/runtime.ts";
import { startRun } from "../runs/admission/start.ts";
import { cancelRun } from "../runs/lifecycle/close.ts";
import { isOpen, loadRun } from "../runs/run.ts";
import { definitionOf } from "./case-file.ts";
import type { TestCase } from "./case-file.ts";
import type { Coverage } from "./coverage.ts";
import { differences } from "./match.ts";
import { Mocks } from "./mocks.ts";

export interface Refusal {
  status: "INVALID";
  errors: Problem[];
}

export interface CaseResult {
  name: string;
  passed: boolean;
  actual: Report | Refusal;
  differences: string[];
}

/** A case whose run has started, with all that it runs on. */
export interface StartedCase {
  id: string;
  runtime: Runtime;
  mocks: Mocks;
}

export function refusalOf(error: unknown): Refusal {
  if (error instanceof InvalidInput) return { status: "INVALID", errors: error.problems };
  throw error;
}

/** Each case has a runtime of its own, on a simulated clock. Throws InvalidInput if its definition or start is refused. */
export async function startCase(
  test: TestCase,
  options?: (clock: SimulatedClock) => Partial<RuntimeOptions>,
): Promise<StartedCase> {
  const clock = new SimulatedClock(test.at ?? Math.floor(Date.now() / 1000) * 1000);
  const mocks = new Mocks(test.mocks ?? {}, clock);
  const source = await definitionOf(test, test.pipeline, ["pipeline"]);
  const runtime = await startRuntime({
    clock,
    folder: resolve(dirname(source.file)),
    mockFor: mocks.mockFor,
    ...options?.(clock),
  });
  const { services } = runtime;

  const { run } = await clock.hold(async () => {
    const listed = await Promise.all(
      (test.pipelines ?? []).map((child, i) => definitionOf(test, child, ["pipelines", i])),
    );
    const library = new FolderLibrary(services.jobTypes.specs, publisher(services), listed).storingCodeIn(services);
    const { pipeline } = await library.add(source);
    for (const child of listed.filter(({ value }) => !looksLikeJob(value))) await library.add(child);
    const strays = mocks.bind(
      pipeline,
      library.all().map((each) => each.pipeline),
    );
    const started = await inFile(test.source.file, () => {
      if (strays.length > 0) refuse(strays, test.source.locate);
      return startRun(services, pipeline.name, { input: inputText(test.input), params: test.params ?? undefined });
    });
    const cancel = async (): Promise<void> => {
      const now = await loadRun(services, started.run.row.id);
      if (isOpen(now)) await cancelRun(services, now);
    };
    if (test.cancelAfter != null)
      clock.at(clock.now() + Math.round(1000 * test.cancelAfter), () => void clock.hold(cancel));
    return started;
  });
  return { id: run.row.id, runtime, mocks };
}

export async function finalReport({ id, runtime }: StartedCase): Promise<Report> {
  await runtime.clock.idle();
  return fullReport(runtime.services, id);
}

export async function runCase(test: TestCase, coverage?: Coverage, config?: string): Promise<CaseResult> {
  const started = await startCase(test, () => ({ config })).catch(refusalOf);
  const actual = "errors" in started ? started : await finalReport(started);
  if (!("errors" in started)) await coverage?.add(started.runtime.services, started.id);
  const found = differences(test.expect ?? {}, actual);
  return { name: test.name, passed: found.length === 0, actual, differences: found };
}
