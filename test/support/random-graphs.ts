import { VERDICTS_OF } from "../../lib/definition/outcomes.ts";
import { RULES } from "../../lib/definition/schema.ts";
import { Flow } from "../../lib/flow/flow.ts";
import { examined, job, pipelineOf, START } from "./pipelines.ts";

/** A seeded source of chance (a linear congruential generator, of which only the high bits are used). */
export function dice(seed) {
  let state = BigInt(seed);
  const next = () =>
    Number((state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n)) >> 32n) / 2 ** 32;
  next();
  const upTo = (most) => 1 + Math.floor(next() * most);
  const shuffled = (items) =>
    items
      .map((item) => [next(), item])
      .sort((a, b) => a[0] - b[0])
      .map(([, item]) => item);
  return { next, upTo, shuffled, chance: (odds) => next() < odds, pick: (items) => items[upTo(items.length) - 1] };
}

/** A pipeline that uses every construct now and then, with a mock for each job. */
export function randomCase(seed, { timeouts = true, mostSteps = 11 } = {}) {
  const { chance, pick, upTo, shuffled } = dice(seed);
  const [steps, mocks, ancestors] = [[], {}, new Map()];
  const outcomesOf = ({ kind = "processing" }) => [...VERDICTS_OF[kind], "ERROR"];
  // Half of the graphs are mostly trees of forks, which are compiled in their own way.
  const forky = chance(0.5);

  const randomJob = (id, kind) => {
    const step = job(id, undefined, { kind, priority: upTo(5) });
    if (chance(0.1)) step.enabled = false;
    if (chance(0.2)) step.retry = { count: upTo(2), interval: upTo(30), backoff: upTo(2) };
    if (timeouts && chance(0.1)) step.timeout = 300 + upTo(600);
    if (chance(0.2)) Object.assign(step, { type: "shell", with: { script: "exit 1" } });
    // Times to the millisecond make it unlikely that two jobs end together.
    const call = () => ({ outcome: chance(0.25) ? "ERROR" : pick(VERDICTS_OF[kind]), seconds: upTo(900_000) / 1000 });
    mocks[id] = [call(), call(), call()];
    return step;
  };

  for (let i = 0, count = 1 + upTo(mostSteps); i < count; i++) {
    const id = `s${i}`;
    let step;
    if (chance(0.1)) {
      const members = Array.from({ length: upTo(3) }, (_, m) => randomJob(`${id}m${m}`, "processing"));
      step = { id, type: "parallel", steps: members, enabled: !chance(0.15) };
    } else if (chance(0.07)) step = { id, type: "wait", with: { for: 1000 + 37 * i + upTo(30) } };
    else step = randomJob(id, pick(["processing", "matching", "quality"]));

    const width = forky ? (chance(0.75) ? 1 : 2) : upTo(4) - 1;
    const sources = shuffled(steps.slice(forky ? -3 : 0)).slice(0, width);
    step.needs = sources.map((source) => {
      const named = shuffled(outcomesOf(source)).slice(0, chance(0.75) ? 1 : 2);
      return chance(forky ? 0.55 : 0.25) ? `${source.id}.${named.join("|")}` : source.id;
    });
    ancestors.set(
      id,
      sources.flatMap((source) => [
        source.id,
        ...(source.steps ?? []).map((member) => member.id),
        ...ancestors.get(source.id),
      ]),
    );
    const condition = () => ({ [pick(["success", "failed"])]: pick(ancestors.get(id)) });
    if (forky && sources.length > 1)
      step.when = pick(["one_success", "one_success", "none_failed_min_one_success", "all_done"]);
    else if (sources.length > 0 && chance(forky ? 0.15 : 0.6)) {
      step.when = chance(0.8)
        ? pick(RULES)
        : chance(0.5)
          ? condition()
          : { [pick(["all", "any"])]: [condition(), pick(RULES)] };
    }
    steps.push(step);
  }
  return { definition: pipelineOf(shuffled(steps), chance(0.4) ? { maxParallel: upTo(3) } : {}), mocks };
}

/** How a step's attempts go: its outcome, how many there are, and how long they take with their pauses. */
export function courseOf(step, mocks) {
  if (step.job.delay) return { outcome: "OK", attempts: 1, ms: 1000 * step.job.delay(step.with) };
  const { count = 0, interval, backoff } = step.retry ?? {};
  let ms = 0;
  for (let attempt = 0; ; attempt++) {
    const { outcome, seconds } = mocks[step.id][attempt];
    const timedOut = seconds >= (step.timeout ?? Infinity);
    ms += Math.round(1000 * (timedOut ? step.timeout : seconds));
    if ((outcome !== "ERROR" && !timedOut) || attempt === count)
      return { outcome: timedOut ? "ERROR" : outcome, attempts: attempt + 1, ms };
    ms += 1000 * interval * backoff ** attempt;
  }
}

/** The run as `flow/` alone has it, with no machine, function or table. */
export function flowAlone({ definition, mocks }) {
  const { pipeline, warnings } = examined(definition);
  const flow = new Flow(pipeline, START);
  while (!flow.done) {
    const [first] = pipeline.steps
      .filter((step) => step.job && flow.stateOf(step).status === "RUNNING")
      .map((step) => ({
        step: step.id,
        outcome: courseOf(step, mocks).outcome,
        at: flow.stateOf(step).startedAt + courseOf(step, mocks).ms,
      }))
      .sort((a, b) => a.at - b.at);
    flow.finish(first);
  }
  return { pipeline, flow, warnings };
}
