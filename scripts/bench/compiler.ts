import { examine } from "../../lib/catalog/examine.ts";
import type { Examined } from "../../lib/catalog/examine.ts";
import { readSource } from "../../lib/core/definition/source.ts";
import { planOf } from "../../lib/core/plan/plan.ts";
import { transitionsOf } from "../../lib/core/plan/transitions.ts";
import { LOCAL_SITE } from "../../lib/local/site.ts";
import { finalReport, startCase } from "../../lib/testing/run-case.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { measureCommand } from "./command.ts";
import { figure, heading, median, timed } from "./figures.ts";
import { caseOf, LAMBDA, pipelineOf } from "./shapes.ts";
import type { Definition } from "./shapes.ts";

const STEP = { ...LAMBDA, retry: { count: 3, interval: "30s" }, timeout: "10m" };
const SIZES = [50, 100, 250, 500];
const VARIANTS = [
  ["chain", {}],
  ["lattice", {}],
  ["fan", { maxParallel: 8 }],
] as const;

function compileText(definition: Definition): () => Examined {
  const bytes = Buffer.from(JSON.stringify(definition));
  return () => examine({ site: LOCAL_SITE, jobTypes: JOB_TYPES }, readSource(bytes));
}

export async function benchCompiler(): Promise<void> {
  heading("Compiling steps with 20-character ids and 3 retries (targets: under 1 s; linear; inside AWS's limits)");
  for (const [shape, more] of VARIANTS) {
    const largest = pipelineOf(shape, 500, STEP, more);
    const name = shape + ("maxParallel" in more ? " under maxParallel" : "");
    const { requestBytes, mostEvents } = compileText(largest)().compiled;
    const times = SIZES.map((count) => {
      const compile = compileText(pipelineOf(shape, count, STEP, more));
      return median(Array.from({ length: 9 }, () => timed(compile)));
    });
    const [first = 0, last = 0] = [times[0], times.at(-1)];
    const text = SIZES.map((count, i) => `${count}: ${times[i]?.toFixed(0)} ms`).join(", ");
    figure(name, `${text}; 10 times the steps take ${(last / first).toFixed(1)} times as long`, last <= 15 * first);
    const { ms } = measureCommand({ "p.json": largest }, ["compile", "p.json"]);
    figure("  `stepyard compile`, 500 steps", `${(ms / 1000).toFixed(2)} s with start-up`, ms < 1000);
    const plan = (): Promise<unknown> => {
      const examined = compileText({ ...largest, schedule: "* * * * *" })();
      return planOf(examined, transitionsOf(examined.pipeline, examined.compiled, new Map()), Date.now());
    };
    const planTimes: number[] = [];
    for (let i = 0; i < 5; i++) {
      const start = performance.now();
      await plan();
      planTimes.push(performance.now() - start);
    }
    const planMs = median(planTimes);
    figure("  reading, compiling and planning 500 steps", `${planMs.toFixed(0)} ms`, planMs < 1000);
    const planned = measureCommand({ "p.json": largest }, ["plan", "p.json"]);
    figure("  `stepyard plan`, 500 steps", `${(planned.ms / 1000).toFixed(2)} s with start-up`, planned.ms < 1000);

    const failing = { outcome: "ERROR" } as const;
    const trial = await startCase(caseOf(largest, [failing, failing, failing, {}]));
    const { status } = await finalReport(trial);
    const [events] = [...trial.runtime.states.executions.values()].map(({ history }) => history.events.length);
    figure("  request", `${(requestBytes / 1024).toFixed(0)} of 1024 KiB`);
    figure("  history with every retry used", `${events} events; at most ${mostEvents} of 25000`, status === "OK");
  }
}
