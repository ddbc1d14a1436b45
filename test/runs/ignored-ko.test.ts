import { expect, test } from "vitest";
import { ALERTS } from "../../lib/local/aws/outside.ts";
import { pipelineOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

const check = (more = {}) => transform("check", '{"outcome": "KO"}', [], { kind: "quality", ...more });
const load = (needs, more?) => transform("load", "1", needs, more);
const sub = (more = {}) => ({ id: "sub", type: "pipeline", with: { pipeline: "kid" }, ...more });
const AFTER_KO = '"check" was KO, and "load" ran all the same.';
const UNSEEN = 'In kid: "check" was KO, and nothing forks on that.';

async function started(steps, kid?) {
  const alerts = [];
  const service = await simulatedService();
  service.runtime.bus.listen(({ source, detail }) => source === ALERTS && alerts.push(detail));
  if (kid) await service.publish(pipelineOf(kid, { name: "kid" }));
  await service.publish(pipelineOf(steps));
  const run = await service.start();
  await service.pass(1);
  const warned = async (each = run) =>
    (await service.report(each)).warnings.filter(({ code }) => code === "ko-ignored").map(({ message }) => message);
  return { ...service, run, alerts, warned };
}

test.for([
  ["a plain edge", AFTER_KO, [check(), load(["check"])]],
  ["a plain edge beside a fork", AFTER_KO, [check({ fork: "KO" }), load(["check"]), transform("b", "1", ["check.KO"])]],
  ["a rule that takes any verdict", AFTER_KO, [check(), load(["check.OK"], { when: "none_failed" })]],
  ["a block", AFTER_KO, [check(), { id: "load", type: "parallel", needs: "check", steps: [transform("a", "1")] }]],
  [
    "one item",
    AFTER_KO,
    [
      transform("check", '{"outcome": $}', [], { kind: "quality", forEach: { items: '["OK", "KO"]' } }),
      load(["check"]),
    ],
  ],
  ["an edge in a child", `In kid: ${AFTER_KO}`, [sub()], [check(), load(["check"])]],
  ["a child's last step", UNSEEN, [sub(), load(["sub"])], [check()]],
  [
    "a child that stops only its own steps",
    'In kid: "check" was KO, which does not stop "load" in the parent.',
    [sub(), load(["sub"])],
    [check(), load(["check.OK"])],
  ],
  ["the children of items", UNSEEN, [sub({ forEach: { items: "[1, 2]" } })], [check()]],
  ["a loop's turns", UNSEEN, [sub({ type: "loop", with: { pipeline: "kid", limit: 2 } })], [check()]],
])("a KO that is ignored through %s warns, and alerts once", async ([, message, steps, kid]) => {
  const { run, alerts, warned, sweep, pass } = await started(steps, kid);
  await pass(600).then(sweep);
  expect(await warned()).toEqual([message]);
  expect(alerts).toEqual([{ kind: "ko-ignored", pipeline: "case", island: "test", run: run.id, message }]);
});

test.for([
  ["a fork", [check(), load(["check.OK|WARNING"]), transform("tidy", "1", ["check"], { when: "all_done" })]],
  ["an edge that names it", [check(), load(["check.OK|WARNING|KO"])]],
  ["the run's verdict alone", [check()]],
  ["a fork in a child", [sub(), load(["sub"])], [check({ fork: "KO" })]],
  ["a branch in a child", [sub(), load(["sub"])], [check(), load(["check.OK"]), transform("mend", "1", ["check.KO"])]],
  ["a child that stops, and that nothing follows", [sub()], [check(), load(["check.OK"])]],
  ["the parent's fork", [sub({ kind: "quality" }), load(["sub.OK"])], [check()]],
])("a KO that goes to %s raises nothing", async ([, steps, kid]) => {
  const { alerts, warned, report, run } = await started(steps, kid);
  expect([(await report(run)).verdict, await warned(), alerts]).toEqual(["KO", [], []]);
});

test("the alert does not wait for the end of a long run, and a rerun that keeps the child warns too", async () => {
  const steps = [sub(), { id: "ask", type: "approval", needs: "sub" }];
  const { run, alerts, warned, sweep, pass, post } = await started(steps, [check()]);
  await pass(300).then(sweep);
  expect([await warned(), alerts.length]).toEqual([[UNSEEN], 1]);
  await post(`/v1/runs/${run.id}/cancel`);
  const again = await post(`/v1/runs/${run.id}/rerun`);
  await pass(1);
  expect([await warned(again), alerts.length]).toEqual([[UNSEEN], 1]);
});
