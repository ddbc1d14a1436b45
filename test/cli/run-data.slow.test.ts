import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve, stepyard } from "../support/command.ts";
import { folderWith, pipelineOf, transform } from "../support/pipelines.ts";

const giving = (name, value, more = {}) => pipelineOf([transform("a", `"${value}"`)], { name, ...more });

function runner(cwd) {
  const write = (definition) => writeFileSync(join(cwd, `${definition.name}.json`), JSON.stringify(definition));
  const run = async (definition) => {
    write(definition);
    const { stdout } = await stepyard(["run", `${definition.name}.json`, "--data", ".stepyard", "--json"], { cwd });
    return JSON.parse(stdout);
  };
  return { write, run };
}

test("run --data keeps its run, and changes nothing that the server has", async () => {
  const cwd = folderWith();
  const { write, run } = runner(cwd);
  const first = await serve(cwd);
  await first.publish(giving("prod", "published"));
  await first.publish(giving("next", "next", { on: [{ pipeline: "prod" }] }));
  const { headers } = await first.call("GET", "/v1/pipelines/prod");
  await first.call("PUT", "/v1/pipelines/prod", giving("prod", "draft"), { "if-match": headers.get("etag") });
  await first.kill("SIGINT");

  const tried = await run(giving("prod", "experiment"));
  expect(tried).toMatchObject({ status: "OK", version: 0, output: "experiment" });
  const parent = pipelineOf([{ id: "sub", type: "pipeline", with: { pipeline: "prod" } }], { name: "parent" });
  expect(await run(parent)).toMatchObject({ errors: [{ code: "unpublished-child", file: "prod.json" }] });
  write(giving("prod", "published"));
  expect(await run(parent)).toMatchObject({ status: "OK", output: "published" });
  expect(await run(giving("prod", "published"))).toMatchObject({ status: "OK", version: 1 });

  const { call, start, ended } = await serve(cwd);
  expect((await call("GET", "/v1/pipelines/prod")).body).toMatchObject({
    latestVersion: 1,
    definition: { steps: [{ with: { expr: '"draft"' } }] },
  });
  expect((await call("GET", "/v1/pipelines/next/runs")).body.items).toEqual([]);
  expect((await call("GET", `/v1/runs/${tried.id}`)).body.output).toBe("experiment");
  expect((await ended((await start("prod")).id)).output).toBe("published");
});

test("run --data runs a job's file as it is now", async () => {
  const { write, run } = runner(folderWith());
  const outputs = [];
  for (const expr of ["1", "2"]) {
    write({ name: "count", island: "test", module: "m", type: "transform", with: { expr } });
    outputs.push((await run(pipelineOf([{ id: "a", job: "count" }]))).output);
  }
  expect(outputs).toEqual([1, 2]);
});
