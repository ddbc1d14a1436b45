import { expect, test } from "vitest";
import * as z from "zod";
import { fill } from "../../lib/core/definition/params/template.ts";
import { CONFIG_FILE, readEnvironments } from "../../lib/environment/config.ts";
import { defineJob } from "../../lib/job-kit/job-type.ts";
import { allow } from "../../lib/job-kit/services/needs.ts";
import { withService } from "../../lib/job-kit/services/service-job.ts";
import { dataflowWith } from "../../lib/jobs/dataflow/job.ts";
import { NodeRegistry } from "../../lib/jobs/dataflow/node-registry.ts";
import { defineNode, ports } from "../../lib/jobs/dataflow/node-type.ts";
import { generator } from "../../lib/jobs/dataflow/nodes/generator/node.ts";
import { outputPort } from "../../lib/jobs/dataflow/nodes/output-port/node.ts";
import { LOCAL_SITE } from "../../lib/local/site.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { JobRegistry } from "../../lib/workers/registry.ts";
import { folderWith, pipelineOf, reportOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

// The examples of docs/extending.md.

const greet = defineJob({
  type: "greet",
  summary: "Says hello",
  schema: z.strictObject({ name: z.string() }),
  templates: ["name"],
  reads: { logicalTime: () => true },
  runsIn: "worker",
  run: async ({ with: { name }, params }) => JSON.stringify({ greeting: `Hello, ${fill(name, params)}` }),
});

const limit = defineNode(
  { count: z.int().min(0) },
  {
    type: "LIMIT",
    description: "Keeps the first records",
    ports: ports(1, 1, 1),
    transform: async (work, { count }, { input }) => {
      const kept = await work.keep(input);
      return [{ ...kept, sql: `FROM (${kept.sql}) LIMIT ${count}` }];
    },
  },
);

const withTypes = (...types) =>
  new JobRegistry([...JOB_TYPES.specs.filter(({ type }) => !types.some((each) => each.type === type)), ...types]);

test("a type in the registry is listed, described, checked, run, and rerun by what it reads", async () => {
  const { get, post, call, publish, start, pass, report } = await simulatedService({
    options: { jobTypes: withTypes(greet) },
  });
  expect((await get("/v1/job-types")).items).toContainEqual(
    expect.objectContaining({ type: "greet", summary: "Says hello" }),
  );
  expect((await get("/v1/openapi.json")).components.schemas.JobType.enum).toContain("greet");
  expect((await call("POST", "/v1/plan", pipelineOf([{ id: "a", type: "greet", with: {} }]))).status).toBe(422);

  await publish(
    pipelineOf([{ id: "a", type: "greet", with: { name: "${who}" } }, transform("b", "1")], { params: { who: "Ada" } }),
  );
  const run = await start();
  await pass(1);
  expect((await report(run)).steps.a.output).toEqual({ greeting: "Hello, Ada" });
  const { repeat } = await post(`/v1/runs/${run.id}/rerun`, { logicalTime: "2026-01-01T00:00:00Z", dryRun: true });
  expect(repeat.map(({ step }) => step)).toEqual(["a"]);
});

test("a server knows no type but those that it is given", async () => {
  const { call } = await simulatedService();
  expect((await call("POST", "/v1/plan", pipelineOf([{ id: "a", type: "greet", with: { name: "x" } }]))).status).toBe(
    422,
  );
  expect((await call("GET", "/v1/jobs?type=greet")).status).toBe(422);
});

test.for(["job", "worker", "container"])(
  "a job that runs in the %s is given neither the table nor the machines",
  async (runsIn) => {
    const spy = defineJob({
      type: "spy",
      summary: "Lists what it is given",
      schema: z.strictObject({}),
      runsIn,
      run: async (_, { services }) =>
        JSON.stringify([...Object.keys(services), ...Object.getOwnPropertyNames(services.aws)]),
    });
    const { output } = await reportOf(pipelineOf([{ id: "a", type: "spy" }]), {}, () => ({ jobTypes: withTypes(spy) }));
    expect(output).toContain("secrets");
    for (const name of ["store", "table", "machines", "bus", "builds", "scheduler"]) expect(output).not.toContain(name);
  },
);

test("a type brings its own key of the configuration, and its own rights", () => {
  const needs = {
    grants: { queues: z.record(z.string(), z.string()).default({}) },
    rightsOf: ({ config }) => config.queues && { job: allow("sqs", "SendMessage", Object.values(config.queues)) },
  };
  const jobTypes = withTypes(withService(greet, { needs: [needs], next: async () => ({ output: "{}" }) }));
  const queues = { orders: "arn:aws:sqs:us-east-1:123456789012:orders" };
  const folder = folderWith({ [CONFIG_FILE]: { environments: { dev: { islands: { a: { queues } } } } } });
  expect(() => readEnvironments(folder, JOB_TYPES.serviceGrants)).toThrow(/queues/);
  const config = readEnvironments(folder, jobTypes.serviceGrants).dev.islands.a;
  expect(
    jobTypes.serviceNeeds.flatMap((each) => each.rightsOf({ site: LOCAL_SITE, config, jobRole: "role" }) ?? []),
  ).toEqual([{ job: [{ actions: ["sqs:SendMessage"], resources: [queues.orders] }] }]);
});

test("a node in the registry is checked and run", async () => {
  const jobTypes = withTypes(dataflowWith(new NodeRegistry([generator, limit, outputPort])));
  const graph = (edges) => ({
    nodes: [
      { id: "make", type: "GENERATOR", count: 5, template: { n: "n" } },
      { id: "first", type: "LIMIT", count: 2 },
      { id: "out", type: "OUTPUT_PORT" },
    ],
    edges: edges.map(([from, to]) => ({ from, to })),
  });
  expect(
    jobTypes.named("dataflow").schema.safeParse(
      graph([
        ["make", "first"],
        ["first:1", "out"],
      ]),
    ).error.message,
  ).toContain("has no output port 1");
  const step = {
    id: "a",
    type: "dataflow",
    with: graph([
      ["make", "first"],
      ["first", "out"],
    ]),
  };
  const { output } = await reportOf(pipelineOf([step]), {}, () => ({ jobTypes }));
  expect(output.records).toEqual([{ n: 1 }, { n: 2 }]);
  expect(output.edges.map(({ records }) => records)).toEqual([5, 2]);
});
