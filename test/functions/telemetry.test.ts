import { expect, onTestFinished, test, vi } from "vitest";
import { jobHandler } from "../../functions/job.ts";
import { observed } from "../../functions/telemetry.ts";
import { pipelineOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

const PRIVATE = "not-for-the-log";

/** Gives a function that reads what has been written since. */
function capture() {
  const lines = [];
  for (const stream of [process.stdout, process.stderr])
    vi.spyOn(stream, "write").mockImplementation((line) => lines.push(String(line)) > 0);
  onTestFinished(() => vi.restoreAllMocks());
  return () => lines.map((line) => JSON.parse(line));
}

test("a call is logged by its names, without its content", async () => {
  const { services } = (await simulatedService()).runtime;
  const written = capture();
  const http = { method: "POST", path: "/v1/pipelines/case/runs" };
  const request = { headers: { authorization: PRIVATE }, body: PRIVATE, requestContext: { requestId: "r1", http } };
  const answer = { statusCode: 201, body: PRIVATE };
  expect(await observed(services, async () => answer)(request, { awsRequestId: "l1" })).toBe(answer);

  const call = { step: "load", token: PRIVATE, context: { Execution: { Input: { run: "r2", more: PRIVATE } } } };
  await expect(observed(services, () => Promise.reject(new RangeError(PRIVATE)))(call)).rejects.toThrow(PRIVATE);
  await expect(observed(services, jobHandler(services))(PRIVATE)).rejects.toThrow();

  expect(written()).toMatchObject([
    { level: "INFO", service: "stepyard-local", function_request_id: "l1", ...http, statusCode: 201 },
    { level: "WARN", run: "r2", step: "load", errorName: "RangeError" },
    { level: "WARN", errorName: "ZodError" },
  ]);
  expect(JSON.stringify(written())).not.toContain(PRIVATE);
});

test("the end of a run is counted, but not a caller's event that looks like one", async () => {
  const { runtime, publish, start, post, pass } = await simulatedService();
  await publish(pipelineOf([transform("a", "text")]));
  const written = capture();
  await start({ input: { text: PRIVATE } }).then(() => pass(1));
  expect(written()).toEqual([]);

  observed(runtime.services, async () => undefined);
  for (const input of [{ text: PRIVATE }, {}]) await start({ input }).then(() => pass(1));
  const detail = { status: "OK", run: PRIVATE };
  await post("/v1/events", { island: "test", source: "shop", "detail-type": "Run Status Change", detail });

  const counts = written().filter(({ _aws }) => _aws);
  expect(counts).toMatchObject([{ RunsSucceeded: 1, service: "stepyard-local" }, { RunsFailed: 1 }]);
  expect(counts[0]._aws.CloudWatchMetrics).toMatchObject([{ Namespace: "Stepyard", Dimensions: [["service"]] }]);
  expect(JSON.stringify(written())).not.toContain(PRIVATE);
});
