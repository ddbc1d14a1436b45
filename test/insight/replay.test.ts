import { join } from "node:path";
import { expect, test } from "vitest";
import { readPipeline } from "../../lib/core/definition/read.ts";
import { replay } from "../../lib/core/flow/replay.ts";
import { explain } from "../../lib/insight/explain.ts";
import { ReadBudget } from "../../lib/insight/read-budget.ts";
import { recordOf } from "../../lib/insight/recorded.ts";
import { savedTest } from "../../lib/insight/saved-test.ts";
import { loadRun } from "../../lib/runs/run.ts";
import { readCases } from "../../lib/testing/case-file.ts";
import { runCase } from "../../lib/testing/run-case.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { folderWith, simulate, statusesOf } from "../support/pipelines.ts";
import { dice, flowAlone, randomCase } from "../support/random-graphs.ts";
import { seedCount, SEEDED } from "../support/suites.ts";

const seeds = Array.from({ length: seedCount(4, 20) }, (_, i) => 300_001 + i);
const read = (value) => readPipeline({ value }, JOB_TYPES.specs);

/** Real calls take time, which no mock accounts for. */
const slowCalls =
  ({ upTo }) =>
  (clock) => ({
    aroundInvoke: (invoke) => async (name, payload) => {
      await new Promise((resolve) => clock.at(clock.now() + upTo(400), resolve));
      return invoke(name, payload);
    },
  });

async function recorded({ definition, mocks, pipelines }, cancelAfter?, options?) {
  const { runtime, id, report } = await simulate(definition, { mocks, pipelines, cancelAfter }, options);
  const { services } = runtime;
  const run = await loadRun(services, id);
  return { services, run, report, record: await recordOf(services, run, new ReadBudget(services)) };
}

test.for(seeds)(
  "a random run replays with no difference, is explained, and passes as a test: seed %i",
  SEEDED,
  async (seed) => {
    const random = randomCase(seed, { composed: seed % 2, mostSteps: 6 });
    const { upTo } = dice(seed);
    if (seed % 5 === 0) random.definition.timeout = upTo(1200);
    const { services, run, record, report } = await recorded(
      random,
      seed % 5 === 1 ? upTo(1200) : undefined,
      seed % 3 ? slowCalls(dice(seed)) : undefined,
    );

    const result = replay(read(random.definition), record);
    expect(result).toEqual({ before: result.before, after: result.before, differs: false, assumed: false, steps: [] });

    for (const step of run.pipeline.steps) {
      const { chain } = await explain(services, run, step);
      expect(chain[0]).toMatchObject({ step: step.id, status: report.steps[step.id].status });
      expect(["SKIPPED", "BLOCKED"]).not.toContain(chain.at(-1).status);
    }

    const [saved] = await readCases(join(folderWith({ "t.yaml": await savedTest(services, run) }), "t.yaml"));
    const { differences, actual } = await runCase(saved);
    expect(differences).toEqual([]);
    expect([actual.status, statusesOf(actual)]).toEqual([report.status, statusesOf(report)]);
  },
);

test.for(seeds)(
  "a replay under other limits agrees with the model of the changed pipeline: seed %i",
  SEEDED,
  async (seed) => {
    const random = randomCase(seed, { composed: seed % 2, mostSteps: 5 });
    const { record } = await recorded(random);
    const { upTo, chance } = dice(seed);
    const definition = { ...structuredClone(random.definition), maxParallel: upTo(3) };
    for (const step of definition.steps.flatMap((each) => each.steps ?? each).filter(({ type }) => type !== "wait")) {
      if (chance(0.3)) step.timeout = Math.min(step.timeout ?? Infinity, 300 + upTo(600));
      if (chance(0.3)) delete step.retry;
      if (chance(0.1)) step.enabled = false;
    }
    const { pipeline, flow } = flowAlone({ ...random, definition });
    const { steps, after, assumed } = replay(read(definition), record);
    for (const { id } of pipeline.steps) {
      const shown = steps.find(({ step }) => step === id);
      if (!shown?.assumed && !shown?.dependsOn)
        expect(shown?.after ?? record.steps.get(id).state.status, id).toBe(flow.statusOf(id));
    }
    const [starts, ends] = ["startedAt", "endedAt"].map((key) => flow.states.flatMap((state) => state[key] ?? []));
    if (!assumed) expect(after.seconds).toBe((Math.max(...ends) - Math.min(...starts)) / 1000);
  },
);
