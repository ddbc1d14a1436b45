import { expect, test } from "vitest";
import { ApiClient } from "../../lib/api/contract/client.ts";
import { compareFolder } from "../../lib/cli/remote/compare.ts";
import { readDefinitions } from "../../lib/cli/remote/folder.ts";
import { CONFIG_FILE } from "../../lib/environment/config.ts";
import { folderWith, pipelineOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";
import { SLOW } from "../support/suites.ts";

const named = (name, expr = "$", more = {}) => pipelineOf([transform("a", expr)], { name, ...more });
const calling = (name, pipeline) => pipelineOf([{ id: "a", type: "pipeline", with: { pipeline } }], { name });

/** The command's own comparison, through the API's function. */
async function setUp() {
  const service = await simulatedService();
  const calls = [];
  const client = new ApiClient({
    async send({ method, segments, body }) {
      calls.push(JSON.parse(body).files.length);
      const { status, body: reply } = await service.call(method, `/${segments.join("/")}`, JSON.parse(body));
      return { status, headers: new Headers(), text: JSON.stringify(reply) };
    },
  });
  const compare = async (...values) => {
    const folder = folderWith(Object.fromEntries(values.map((value) => [`${value.name}.json`, value])));
    return (await compareFolder(client, await readDefinitions(folder))).pipelines;
  };
  return { ...service, calls, compare };
}

test("a large folder takes several calls, and each parent still follows the child that they share", SLOW, async () => {
  const { compare, publish, calls } = await setUp();
  const parents = Array.from({ length: 60 }, (_, i) => calling(`parent${i}`, "shared"));
  const follower = named("follower", "$", { on: [{ pipeline: "zebra" }] });
  for (const definition of [named("shared"), ...parents]) await publish(definition);

  const changes = await compare(follower, ...parents, named("shared", "1"), named("zebra"));
  expect(calls).toHaveLength(2);
  expect(changes).toHaveLength(63);
  expect(changes.slice(0, 2).map(({ name, version }) => `${name}@${version}`)).toEqual(["follower@1", "shared@2"]);
  expect(changes.filter(({ name }) => name.startsWith("parent"))).toMatchObject(
    parents.map(() => ({ version: 2, publishes: true, savesDraft: false })),
  );
  expect(changes.flatMap(({ warnings }) => warnings)).toEqual([]);
});

test("it foresees exactly what publishing does, also after a rollback has pinned an older child", async () => {
  const { compare, publish, post, get, pass } = await setUp();
  const parent = calling("parent", "child");
  const foreseen = async () => {
    const [{ version, publishes }] = await compare(parent);
    await publish(parent);
    expect((await get("/v1/pipelines/parent")).latestVersion).toBe(version);
    return publishes;
  };
  await publish(named("child"));
  expect([await foreseen(), await foreseen()]).toEqual([true, false]);
  await publish(named("child", "2"));
  expect([await foreseen(), await foreseen()]).toEqual([true, false]);
  await pass(10);
  await post("/v1/pipelines/parent/versions/1/rollback");
  expect([await foreseen(), await foreseen()]).toEqual([true, false]);
});

test("a cycle through a published pipeline is a problem of its file, and nothing is stored or audited", async () => {
  const { compare, publish, get } = await setUp();
  for (const definition of [named("a"), calling("b", "a"), calling("c", "b")]) await publish(definition);
  const before = [await get("/v1/pipelines"), await get("/v1/audit?island=test")];
  const { problems } = await compare(calling("a", "c"), named("new")).catch((error) => error);
  expect(problems).toMatchObject([{ code: "pipeline-cycle", file: expect.stringMatching(/a\.json$/), line: 1 }]);
  expect([await get("/v1/pipelines"), await get("/v1/audit?island=test")]).toEqual(before);
});

test("an island in which the caller has no role is one problem among the others, and names no island", async () => {
  const local = {
    access: [{ group: "team", role: "editor", islands: ["test"], modules: ["*"] }],
    islands: { test: {}, secret: {} },
  };
  const { call, post } = await simulatedService({ folder: folderWith({ [CONFIG_FILE]: { environments: { local } } }) });
  const catalogJob = { name: "j", island: "test", module: "a", type: "callback" };
  await post("/v1/jobs", catalogJob);
  const problemsFor = async (values, caller?) => {
    const files = Object.entries(values).map(([file, value]) => ({ file, text: JSON.stringify(value) }));
    const { body } = await call("POST", "/v1/comparisons", { files }, {}, caller);
    return body.problems;
  };

  const values = {
    typo: named("a", "$", { island: "tset" }),
    hidden: named("b", "$", { island: "secret" }),
    empty: pipelineOf([], { name: "c" }),
    moved: { ...catalogJob, module: "b" },
  };
  const problems = await problemsFor(values, { jwt: { claims: { sub: "me", "cognito:groups": ["team"] } } });
  expect(problems.map(({ file, path }) => `${file} ${path}`)).toEqual([
    "typo island",
    "hidden island",
    "moved name",
    "empty steps",
  ]);
  expect(problems[0].message.replace("tset", "secret")).toBe(problems[1].message);
  expect(await problemsFor({ job: { ...catalogJob, name: "k", island: "tset" } })).toMatchObject([
    { code: "unknown-island" },
  ]);
});
