import { expect, test } from "vitest";
import { withBrowser } from "../support/console.ts";
import { pipelineOf, shell, transform } from "../support/pipelines.ts";

const open = withBrowser();

test("items are approved one by one, queued and timed-out runs say why, and a catalog job's graph opens", async () => {
  const job = {
    name: "drain",
    island: pipelineOf([]).island,
    module: "files",
    type: "dataflow",
    with: {
      nodes: [
        { id: "in", type: "FLAT_FILE_READER", fileURL: "in.csv" },
        { id: "out", type: "TRASH" },
      ],
      edges: [{ from: "in", to: "out" }],
    },
  };
  const steps = [
    {
      id: "ask",
      type: "approval",
      with: { message: "Go with ${n}?" },
      params: { n: { expr: "$" } },
      forEach: { items: "[1, 2]" },
    },
    { id: "graph", job: "drain" },
  ];
  const { page, server, panel, press, card, sees, shot, go } = await open(
    { "in.csv": "n\n1\n2\n3\n" },
    async ({ call, publish }) => {
      const { status, body } = await call("POST", "/v1/jobs", job);
      expect(status, JSON.stringify(body)).toBe(201);
      await publish(pipelineOf(steps, { overlap: "queue" }));
      await call(
        "POST",
        "/v1/pipelines",
        pipelineOf([shell("a", "exit 1"), { id: "b", type: "callback" }], { name: "tried", timeout: "5s" }),
      );
    },
  );
  await page.setViewportSize({ width: 1280, height: 720 });
  const [first, second] = [await server.start("case"), await server.start("case")];
  await go(`/runs/${second.id}`);
  await sees("It starts when the earlier runs");
  await shot("run-queued");

  await go(`/runs/${first.id}`);
  await sees("Pick an item that is running");
  await press("Item 0: RUNNING");
  await sees("Go with 1?", panel);
  await shot("run-item-approval");
  await press("Approve");
  await panel.getByRole("button", { name: "Item 0: OK" }).waitFor();
  expect(await panel.getByRole("button", { name: "Approve" }).count()).toBe(0);

  await card("graph").click();
  await press("Show the record graph");
  await expect.poll(() => page.locator(".react-flow__edge-text").allTextContents(), { timeout: 30_000 }).toEqual(["3"]);
  await go("/pipelines/case");
  await card("graph").click();
  await press("Open the record graph");
  await card("out").waitFor();
  await shot("graph-of-job");

  const trial = await server.call("POST", "/v1/pipelines/tried/trials", {});
  await go(`/runs/${(await server.ended(trial.body.id)).id}`);
  await sees("Trial of the draft");
  await page.locator(".banner .notice.error").waitFor();
  await shot("run-trial");
  expect(await page.getByRole("button", { name: /Rerun/ }).count()).toBe(0);
});

test("a run that went on after a KO says so, and can be rerun from its check", async () => {
  const steps = [transform("check", '{"outcome": "KO"}', [], { kind: "quality" }), transform("load", "1", ["check"])];
  const { server, press, card, sees, shot, go } = await open({}, ({ publish }) => publish(pipelineOf(steps)));
  await go(`/runs/${(await server.start("case")).id}`);
  await sees(/"check" was KO, and "load" ran all the same/);
  await shot("run-ko-ignored");
  await card("check").click();
  await press("Rerun from here");
  await press("Start the rerun");
  await sees("The run that it repeats");
});
