import { VERDICTS_OF, worst } from "../../lib/core/definition/outcomes.ts";
import { itemsTakeSlots } from "../../lib/core/definition/pipeline.ts";
import { RULES } from "../../lib/core/definition/schema.ts";
import { Flow } from "../../lib/core/flow/flow.ts";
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
export function randomCase(seed, { timeouts = true, mostSteps = 11, composed = false } = {}) {
  const { chance, pick, upTo, shuffled } = dice(seed);
  const [steps, mocks, ancestors, pipelines] = [[], {}, new Map(), []];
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
    if (composed && chance(0.45)) {
      // The nth call is the nth item, so items have no retries.
      Object.assign(step, { retry: undefined, forEach: { items: `[1..${upTo(7) - 1}]`, concurrency: upTo(3) } });
      mocks[id].push(call(), call(), call());
    }
    return step;
  };

  /** Moves the job into a child, which the step runs once or in a loop. */
  const intoChild = (step) => {
    const pipeline = `child-${step.id}`;
    pipelines.push(pipelineOf([job("work")], { name: pipeline }));
    const calls = mocks[step.id].map((call) => ({ ...call, outcome: call.outcome === "ERROR" ? "ERROR" : "OK" }));
    const loops = chance(0.5);
    mocks[`${pipeline}/work`] = loops ? calls.slice(0, 1) : calls;
    delete mocks[step.id];
    return {
      ...step,
      kind: "processing",
      type: loops ? "loop" : "pipeline",
      with: { pipeline, ...(loops && { limit: upTo(3) }) },
    };
  };

  for (let i = 0, count = 1 + upTo(mostSteps); i < count; i++) {
    const id = `s${i}`;
    let step;
    if (chance(0.1)) {
      const members = Array.from({ length: upTo(3) }, (_, m) => randomJob(`${id}m${m}`, "processing"));
      step = { id, type: "parallel", steps: members, enabled: !chance(0.15) };
    } else if (chance(0.07)) step = { id, type: "wait", with: { for: 1000 + 37 * i + upTo(30) } };
    else step = randomJob(id, pick(["processing", "matching", "quality"]));
    if (composed && step.kind && chance(0.3)) step = intoChild(step);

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
  return {
    definition: pipelineOf(shuffled(steps), chance(composed ? 0.7 : 0.4) ? { maxParallel: upTo(4) } : {}),
    mocks,
    pipelines,
  };
}

export const mockKeyOf = (step) => (step.job.runsChild ? `${step.with.pipeline.name}/work` : step.id);
export const itemCountOf = (step) => Number(/(\d+)\]/.exec(step.forEach.items)[1]);

/** How a step or item goes: its outcome, its attempts, the calls of its mock, and how long all takes. */
export function courseOf(step, mocks, item = 0) {
  if (step.job.delay) return { outcome: "OK", attempts: 1, calls: 0, ms: 1000 * step.job.delay(step.with) };
  const { count = 0, interval, backoff } = step.retry ?? {};
  const list = mocks[mockKeyOf(step)];
  let ms = 0;
  for (let attempts = 1; ; attempts++) {
    const call = list[Math.min(item + attempts, list.length) - 1];
    const timedOut = call.seconds >= (step.timeout ?? Infinity);
    const outcome = timedOut ? "ERROR" : call.outcome;
    ms += Math.round(1000 * (timedOut ? step.timeout : call.seconds));
    const turns = outcome === "ERROR" ? 1 : (step.with.limit ?? 1);
    if (outcome !== "ERROR" || attempts > count)
      return { outcome, attempts: step.with.limit ? 1 : attempts, calls: attempts * turns, ms: ms * turns };
    ms += 1000 * interval * backoff ** (attempts - 1);
  }
}

export const coursesOf = (step, mocks) =>
  Array.from({ length: step.forEach ? itemCountOf(step) : 1 }, (_, item) => courseOf(step, mocks, item));

/** The run as `flow/` alone has it, with no machine, function or table, and with a line for every item. */
export function flowAlone({ definition, mocks, pipelines }) {
  const children = pipelines.map((child) => [child.name, { ...examined(child), version: 1 }]);
  const { pipeline, warnings } = examined(definition, new Map(children));
  const flow = new Flow(pipeline, START);
  /** What is still to end. */
  const agenda = [];
  const begun = new Set();

  const startItem = (step, item, at) => {
    const courses = coursesOf(step, mocks);
    if (item < courses.length) agenda.push({ step, at: at + courses[item].ms, item });
  };
  const look = (at) => {
    for (const step of pipeline.steps.filter(
      (each) => each.job && flow.stateOf(each).status === "RUNNING" && !begun.has(each),
    )) {
      begun.add(step);
      const { concurrency } = step.forEach ?? {};
      if (!concurrency)
        agenda.push({ step, at: at + courseOf(step, mocks).ms, outcome: courseOf(step, mocks).outcome });
      else agenda.push({ step, at, count: itemCountOf(step) });
      if (concurrency && !itemsTakeSlots(pipeline, step))
        for (let item = 0; item < concurrency; item++) startItem(step, item, at);
    }
  };
  const take = (line) => {
    flow.take(line);
    for (const { step, item } of flow.effectsOf().items) startItem(step, item, line.at);
  };

  for (const { step, item } of flow.effectsOf().items) startItem(step, item, START);
  const ended = new Map();
  for (look(START); agenda.length > 0;) {
    const { step, at, outcome, count, item } = agenda.sort((a, b) => a.at - b.at).shift();
    const line = { step: step.id, at };
    if (outcome) take({ ...line, outcome });
    else {
      ended.set(step, (ended.get(step) ?? 0) + (item === undefined ? 0 : 1));
      if (itemsTakeSlots(pipeline, step))
        take(item === undefined ? { ...line, event: "COUNT", count } : { ...line, event: "ITEM" });
      else if (item !== undefined) startItem(step, ended.get(step) + step.forEach.concurrency - 1, at);
      if (ended.get(step) === itemCountOf(step))
        agenda.push({ step, at, outcome: worst(coursesOf(step, mocks).map((course) => course.outcome)) });
    }
    look(at);
  }
  return { pipeline, flow, warnings: warnings.filter(({ code }) => code === "never-runs") };
}
