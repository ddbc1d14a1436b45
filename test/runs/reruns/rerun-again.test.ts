import { expect, test } from "vitest";
import { pipelineOf, transform } from "../../support/pipelines.ts";
import { simulatedService } from "../../support/service.ts";

test.for(["queue", "skip"])(
  "a rerun of a rerun that never got its turn (%s) keeps what the first run did",
  async (overlap) => {
    const { publish, start, post, pass, report } = await simulatedService();
    const steps = [
      transform("check", '{"outcome": "OK"}', [], { kind: "quality", fork: ["KO"] }),
      transform("mend", "1", ["check.KO"]),
      transform("load", "2", ["check.OK|WARNING"]),
      transform("join", "3", ["mend", "load"], { when: "none_failed" }),
      transform("bad", '$error("no")', ["join"]),
      { id: "pause", type: "wait", with: { for: 10 } },
    ];
    await publish(pipelineOf(steps, { overlap }));
    const first = await start();
    await pass(20);
    await start();
    const second = await post(`/v1/runs/${first.id}/rerun`, { markOk: "bad" });
    await post(`/v1/runs/${second.id}/cancel`);
    await pass(20);
    const third = await post(`/v1/runs/${second.id}/rerun`);
    await pass(1);
    const kept = { status: "OK", attempts: 0 };
    expect(await report(third)).toMatchObject({
      status: "OK",
      steps: { check: kept, load: kept, join: kept, bad: kept },
    });
  },
);

test("a rerun with another list keeps the items that are the same", async () => {
  const { publish, start, post, pass, report } = await simulatedService();
  const each = transform("each", '$ = "typo" ? $error("no") : $', [], {
    forEach: { items: '$split($params.regions, ",")' },
  });
  await publish(pipelineOf([each], { params: { regions: null } }));
  const first = await start({ params: { regions: "us,uk,typo" } });
  await pass(1);
  const second = await post(`/v1/runs/${first.id}/rerun`, { params: { regions: "us,eu,ch,it" } });
  await pass(1);
  const { output, steps } = await report(second);
  expect(output).toEqual(["us", "eu", "ch", "it"]);
  expect(steps.each.items.map(({ keptFrom }) => keptFrom?.run)).toEqual([first.id, undefined, undefined, undefined]);
});

test("the items of a forEach that reruns have kept can still be read", async () => {
  const { publish, start, pass, post, call } = await simulatedService();
  await publish(
    pipelineOf([transform("each", "$", [], { forEach: { items: "['a', 'b']" } }), transform("last", "1", "each")]),
  );
  let run = await start();
  for (let i = 0; i < 2; i++) {
    await pass(5);
    run = await post(`/v1/runs/${run.id}/rerun`, { from: "last" });
    await pass(5);
    const item = (index) => call("GET", `/v1/runs/${run.id}/steps/each/input?item=${index}`);
    expect([(await item(1)).body, (await item(2)).status]).toEqual(["b", 404]);
  }
});
