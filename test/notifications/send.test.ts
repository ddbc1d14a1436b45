import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ALERTS } from "../../lib/local/aws/outside.ts";
import { MOST_ENTRIES, PAYLOADS } from "../../lib/notifications/payloads.ts";
import { sendNotices } from "../../lib/notifications/send.ts";
import { pipelineOf, transform } from "../support/pipelines.ts";
import { simulatedService } from "../support/service.ts";

const broken = (more = {}) => transform("load", '$error("no " & "luck")', [], more);

const ask = { id: "ask", type: "approval", with: { message: "Pay?" } };
const child = { id: "sub", type: "pipeline", with: { pipeline: "kid" } };

async function listening(steps, notifications: object = { team: { webhook: "hook" } }) {
  const hook = { status: 200, got: [], alerts: [], hung: [], losesEvents: false };
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString());
    if (request.url === "/hangs") return void hook.hung.push(body);
    if (hook.status === 200) hook.got.push(body);
    response.writeHead(hook.status).end(request.url);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const folder = mkdtempSync(join(tmpdir(), "notify-"));
  onTestFinished(() => {
    server.close().closeAllConnections();
    vi.restoreAllMocks();
    rmSync(folder, { recursive: true });
    vi.unstubAllEnvs();
  });
  vi.stubEnv("STEPYARD_SECRET_HOOK", `http://127.0.0.1:${server.address().port}/s3cret\n`);
  vi.stubEnv("STEPYARD_SECRET_HANGS", `http://127.0.0.1:${server.address().port}/hangs`);
  const islands = { test: { notifications }, other: { notifications: { team: { webhook: "hook" } } } };
  writeFileSync(join(folder, "stepyard.config.yaml"), JSON.stringify({ environments: { local: { islands } } }));
  const aroundEvent = (deliver) => hook.losesEvents || deliver();
  const options = { notifies: { consoleUrl: () => "http://127.0.0.1/" }, aroundEvent };
  const service = await simulatedService({ folder, options });
  service.runtime.bus.listen(({ source, detail }) => source === ALERTS && hook.alerts.push(detail));
  await service.publish(pipelineOf(steps));
  const run = async () => {
    const started = await service.start();
    await service.pass(1);
    return started;
  };
  return { ...service, hook, run, entries: () => hook.got.flatMap(({ entries }) => entries) };
}

test("a child's failure is told once with its first cause, and so is the recovery", async () => {
  const { publish, run, entries, sweep, pass } = await listening([transform("a", "1")]);
  await publish(pipelineOf([broken()], { name: "kid" }));
  await publish(pipelineOf([{ id: "sub", type: "pipeline", with: { pipeline: "kid" } }]));
  const { id } = await run();
  const [cause, link] = [expect.stringMatching(/^kid\/load: .*no luck/), `http://127.0.0.1/#/runs/${id}`];
  expect(entries()).toMatchObject([{ kind: "failed", step: "sub", cause, link }]);
  await publish(pipelineOf([transform("a", "1")]));
  await run().then(run);
  await pass(1500).then(sweep);
  expect(entries().map(({ kind }) => kind)).toEqual(["failed", "recovered"]);
});

test("a KO, an approval and a late run are told, and a channel chooses among them", async () => {
  const check = transform("check", '{"outcome": "KO"}', [], { kind: "quality" });
  const channels = { team: { webhook: "hook" }, mail: { email: ["a@example.com"], on: ["approval"] } };
  const { publish, run, entries, sweep, pass, hook } = await listening([check], channels);
  await run();
  await publish(pipelineOf([{ id: "ask", type: "approval", with: { message: "Pay?" } }], { lateAfter: "1m" }));
  await run();
  for (let i = 0; i < 2; i++) await pass(300).then(sweep);
  await pass(1);
  expect(entries()).toMatchObject([
    { kind: "ko", step: "check" },
    { kind: "approval", step: "ask", cause: "Pay?" },
    { kind: "late", step: "ask" },
  ]);
  expect(hook.alerts.filter(({ kind }) => !kind)).toEqual([{ message: expect.stringContaining("Question: Pay?") }]);
});

test("a burst gives a summary that misses no run, and nothing of a sensitive step", async () => {
  const { run, entries, sweep, hook } = await listening([broken({ sensitive: true })]);
  const ids = [];
  for (let i = 0; i < 9; i++) ids.push((await run()).id);
  expect(hook.got).toHaveLength(5);
  await sweep().then(sweep);
  expect([hook.got.length, entries().flatMap(({ runs }) => runs)]).toEqual([6, ids]);
  expect(JSON.stringify(hook.got)).not.toContain("luck");
});

test("a refusing webhook is tried again for a day, and its URL is never shown", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => undefined);
  onTestFinished(() => logged.mockRestore());
  const { run, entries, sweep, hook, pass } = await listening([broken()]);
  hook.status = 500;
  await run();
  await pass(86_400).then(sweep);
  expect(hook.alerts.at(-1)).toMatchObject({ kind: "undelivered", island: "test" });
  const { id } = await run();
  hook.status = 200;
  await sweep();
  expect(entries()).toMatchObject([{ runs: [id] }]);
  expect(String(logged.mock.calls)).toContain("status 500");
  expect(String(logged.mock.calls)).not.toContain("s3cret");
});

test("a child tells of its approval, unless a trial started it, and a trial tells of nothing", async () => {
  const { publish, post, run, pass, sweep, entries, runs } = await listening([broken()]);
  await post("/v1/pipelines/case/trials");
  await publish(pipelineOf([ask], { name: "kid" }));
  await publish(pipelineOf([child]));
  await post("/v1/pipelines/case/trials");
  await pass(1).then(sweep);
  expect([(await runs("kid")).length, entries()]).toEqual([1, []]);
  await run();
  await pass(1500).then(sweep);
  expect(entries()).toMatchObject([{ kind: "approval", pipeline: "kid", step: "ask", cause: "Pay?" }]);
});

test("the sweep makes up for a lost event, and senders that race send each notice once", async () => {
  const { run, sweep, entries, hook, runtime } = await listening([broken()]);
  hook.losesEvents = true;
  const ids = [(await run()).id];
  expect(entries()).toEqual([]);
  await sweep();
  expect(entries()).toHaveLength(1);
  for (let i = 0; i < 3; i++) ids.push((await run()).id);
  await Promise.all([sweep(), ...ids.map(() => sendNotices(runtime.services, "test")), sweep()]);
  expect(entries().flatMap(({ runs }) => runs)).toEqual(ids);
});

test("a webhook that hangs holds up no run and no other channel, and is given up on", async () => {
  const channels = { slow: { webhook: "hangs" }, team: { webhook: "hook" } };
  const { run, sweep, entries, hook, report } = await listening([broken()], channels);
  const logged = vi.spyOn(console, "error").mockImplementation(() => undefined);
  const patience = new AbortController();
  vi.spyOn(AbortSignal, "timeout").mockReturnValue(patience.signal);
  hook.losesEvents = true;
  await run();
  const sweeping = sweep();
  await vi.waitFor(() => expect([hook.hung.length, entries().length]).toEqual([1, 1]), 10_000);
  expect(await run().then(report)).toMatchObject({ status: "ERROR" });
  patience.abort(new DOMException("", "TimeoutError"));
  await sweeping;
  expect(String(logged.mock.calls)).toMatch(/slow of test was not notified.*no answer \(TimeoutError\)/);
});

test("a run that went on after a KO is no recovery, even if another failed meanwhile", async () => {
  const check = transform("check", '{"outcome": "KO"}', [], { kind: "quality" });
  const { run, publish, post, pass, sweep, entries, report } = await listening([check]);
  await publish(pipelineOf([check], { name: "kid" }));
  await publish(pipelineOf([child, { ...ask, needs: ["sub"] }]));
  const first = await run();
  await pass(300).then(sweep);
  await publish(pipelineOf([broken()]));
  await run();
  await post(`/v1/runs/${first.id}/steps/ask/answer`, { outcome: "OK" });
  await pass(1);
  expect(await report(first)).toMatchObject({ status: "OK" });
  expect(entries().map(({ kind }) => kind)).toEqual(["approval", "ko", "failed"]);
});

test("a run that cannot be read is told of, and does not block the channel", async () => {
  const { run, entries, hook, runtime } = await listening([broken()]);
  vi.spyOn(console, "error").mockImplementation(() => undefined);
  hook.losesEvents = true;
  const ids = [(await run()).id, (await run()).id];
  vi.spyOn(runtime.services.store.sensitive, "of").mockRejectedValue(new Error("Unreadable"));
  await sendNotices(runtime.services, "test");
  expect(entries().flatMap(({ runs }) => runs)).toEqual(ids);
  expect(JSON.stringify(hook.got)).not.toContain("luck");
});

test.for(["<!channel> & ", "😀", '"\n', "{{DATE(x)}}", "x"])("a flood of %j stays text, and fits", (piece) => {
  const [text, name] = [piece.repeat(5000), "n".repeat(64)];
  const entry = { kind: "failed", pipeline: name, step: name, count: 2, runs: [name], message: text, cause: text };
  for (const length of [1, MOST_ENTRIES]) {
    const entries = Array.from({ length }, () => ({ ...entry, log: text, link: `https://${"l".repeat(300)}` }));
    const message = { id: "1", environment: "production", island: name, entries };
    const { blocks } = PAYLOADS.slack(message);
    expect(blocks[0].text.text.length).toBeLessThanOrEqual(150);
    expect(Math.max(...blocks.map((block) => block.text.text.length))).toBeLessThanOrEqual(3000);
    expect(JSON.stringify(blocks)).not.toContain("<!");
    const card = JSON.stringify(PAYLOADS.teams(message));
    expect(2 * card.length).toBeLessThan(28_000);
    expect(card).not.toContain("{{DATE");
  }
});
