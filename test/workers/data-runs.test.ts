import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LinuxArmBuildImage } from "aws-cdk-lib/aws-codebuild";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import { dataJobFields, defineDataJob } from "../../lib/records/data-job.ts";
import { writeRecordFile } from "../../lib/records/files/write-file.ts";
import { withSession } from "../../lib/records/session.ts";
import { cancelRun } from "../../lib/runs/lifecycle/close.ts";
import { findRun } from "../../lib/runs/run.ts";
import { finalReport } from "../../lib/testing/run-case.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { executeJob } from "../../lib/workers/execute.ts";
import { JobRegistry } from "../../lib/workers/registry.ts";
import { folderWith, pipelineOf, shell, simulate, startSimulated } from "../support/pipelines.ts";
import { requestOf, servicesIn } from "../support/records.ts";
import { SLOW } from "../support/suites.ts";

let onWritten = () => undefined;

/** Writes a file, and then runs a query. */
const probe = defineDataJob({
  type: "probe",
  summary: "Writes, and then queries",
  schema: z.strictObject({ query: z.string(), ...dataJobFields }),
  run: (request, tools) =>
    withSession(request, tools, [], async (session) => {
      const sql = "SELECT 1 AS n";
      await writeRecordFile(session, { file: "out.csv" }, { sql, columns: await session.engine.describe(sql) });
      onWritten();
      return JSON.stringify(await session.engine.rows(request.with.query));
    }),
});
const jobTypes = new JobRegistry([...JOB_TYPES.specs, probe]);
const withProbe = () => ({ jobTypes });

const step = (runner, query = "SELECT 1") => ({ id: "work", type: "probe", with: { runner, query } });
const ENDLESS = "SELECT max(hash(range)) FROM range(1000000000000000)";

test.for(["function", "container"])(
  "cancelling a run stops its job on the %s, which writes nothing",
  SLOW,
  async (runner) => {
    const folder = folderWith({ "out.csv": "earlier" });
    const written = new Promise((resolve) => (onWritten = resolve));
    const run = vi.spyOn(probe, "run");
    onTestFinished(() => run.mockRestore());
    const started = await startSimulated(pipelineOf([step(runner, ENDLESS)]), { folder }, withProbe);
    const { services, clock } = started.runtime;
    await written;
    await clock.hold(async () => cancelRun(services, await findRun(services, started.id)));
    await expect(run.mock.results[0].value).rejects.toMatchObject({ name: "Stopped" });
    expect((await finalReport(started)).status).toBe("CANCELLED");
    expect(readdirSync(folder)).toEqual(["out.csv"]);
    expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe("earlier");
  },
);

test("a job that was cancelled on its way does not begin", async () => {
  const folder = folderWith();
  const services = servicesIn(folder, { jobTypes, aws: { objects: { get: async () => "stop" } } });
  const { error } = await executeJob(services, requestOf("probe", { query: "SELECT 1" }, { stopKey: "stop" }));
  expect([error.name, readdirSync(folder)]).toEqual(["Stopped", []]);
});

test("record work gets a large ARM container, and a script the project's own", async () => {
  const folder = folderWith();
  const builds = [];
  const aroundService = (service, respond) => (request) => {
    if (request.headers["x-amz-target"]?.endsWith("StartBuild")) builds.push(JSON.parse(request.body));
    return respond(request);
  };
  const pipeline = pipelineOf([step("container"), shell("script", "true", ["work"])]);
  const { report } = await simulate(pipeline, { folder }, () => ({ jobTypes, aroundService }));
  expect([report.steps.work.status, report.steps.script.status]).toEqual(["OK", "OK"]);
  expect(readFileSync(join(folder, "out.csv"), "utf8")).toBe("n\n1\n");

  const { type, imageId } = LinuxArmBuildImage.AMAZON_LINUX_2023_STANDARD_3_0;
  expect(builds).toMatchObject([
    {
      environmentTypeOverride: type,
      imageOverride: imageId,
      computeTypeOverride: "BUILD_GENERAL1_LARGE",
      environmentVariablesOverride: [{ name: "STEPYARD_TICKET" }, { name: "STEPYARD_DATA_MEMORY" }],
    },
    { environmentVariablesOverride: [{ name: "STEPYARD_TICKET" }] },
  ]);
  expect(Object.keys(builds[1]).filter((key) => /image|type/i.test(key))).toEqual([]);
});
