import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Redactor } from "../lib/jobs/redactor.ts";
import { folderWith, pipelineOf, problemsOf, reportOf, shell, transform, trial } from "./support/pipelines.ts";

const VALUE = 'p@ss "word"/42';
const LONG = JSON.stringify(Array.from({ length: 5000 }, (_, i) => `k${i}`));
const secrets = { KEY: "shop-key" };
const request = (url, settings = {}, more = {}) => ({ id: "a", type: "http", with: { url, ...settings }, ...more });

async function listen(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Runs it, and gives all that Stepyard sent to any store, to Step Functions or to the bus. */
async function watched(steps) {
  vi.stubEnv("STEPYARD_SECRET_SHOP_KEY", VALUE);
  const sent = [];
  const aroundService = (_, respond) => (call) => (sent.push(call.body.toString()), respond(call));
  const aroundInvoke = (invoke) => async (name, payload) => {
    const reply = await invoke(name, payload);
    sent.push(JSON.stringify([payload, reply]));
    return reply;
  };
  const { report } = await trial(pipelineOf(steps), { folder: folderWith() }, () => ({ aroundService, aroundInvoke }));
  return { report, sent: sent.join("\n") };
}

afterEach(() => vi.unstubAllEnvs());

describe("a secret", () => {
  test("reaches its script, and is in no output, log, error or history", async () => {
    const script = `echo "key $KEY"; printf %s "$KEY" | base64; node -p 'JSON.stringify([process.env.KEY, process.env.KEY.length])' > "$STEPYARD_OUTPUT"`;
    const { report, sent } = await watched([
      shell("a", script, [], { secrets }),
      shell("b", 'echo "refused $KEY" >&2; exit 3', [], { secrets }),
      shell("c", 'env | grep -c "STEPYARD_SECRET\\|^KEY=" > "$STEPYARD_OUTPUT" || true'),
    ]);
    expect(report.steps).toMatchObject({
      a: { output: ["***", VALUE.length] },
      b: { status: "ERROR" },
      c: { output: 0 },
    });
    expect(sent).toContain("key ***");
    for (const form of ["p@ss", Buffer.from(VALUE).toString("base64").slice(0, 12)]) expect(sent).not.toContain(form);
  });

  test("reaches its request, and not the history, though the server sends it back", async () => {
    const seen = [];
    const port = await listen(({ url, headers }, response) => {
      seen.push([new URL(url, "http://127.0.0.1").searchParams.get("k"), headers.authorization]);
      response.setHeader("content-type", "application/json").end(JSON.stringify([url, headers.authorization]));
    });
    const headers = { authorization: "Bearer ${KEY}" };
    const { report, sent } = await watched([request(`http://127.0.0.1:${port}/?k=\${KEY}`, { headers }, { secrets })]);
    expect(seen).toEqual([[VALUE, `Bearer ${VALUE}`]]);
    expect(report.steps.a.output.body).toEqual(["/?k=***", "Bearer ***"]);
    expect(sent).not.toMatch(/p(@|%40)ss/);
  });

  test("that has no value fails its step, and says where to put it", async () => {
    const { steps } = await reportOf(pipelineOf([shell("a", "true", [], { secrets })]));
    expect(steps.a.error).toEqual({
      name: "UnknownSecret",
      message: "The secret shop-key has no value in STEPYARD_SECRET_SHOP_KEY.",
    });
  });

  test("is not given to an expression", () => {
    expect(problemsOf(pipelineOf([transform("a", "1", [], { secrets })]))).toMatchObject([
      { path: "steps[0].secrets" },
    ]);
  });
});

test.for([
  ["wJ/K7+é", String.raw`{"k":"wJ\/K7+\u00E9"}`, '{"k":"***"}'],
  ["wJ/K7+é", "GET /?k=wJ/K7%2b%C3%A9", "GET /?k=***"],
  ["a b\\😀", String.raw`a+b\\\ud83d\ude00!`, "***!"],
  ["5432", '{"rows":154321,"id":12345678901234567890}', '{"rows":"1***1","id":12345678901234567890}'],
  ['{"key": "open sesame"}', '{"key": "open sesame"}', "***"],
  [LONG, `<${encodeURIComponent(LONG)}>`, `<${"***".repeat(Math.floor(LONG.length / 256))}>`],
])("a secret is masked in any spelling: %#", ([secret, text, masked]) => {
  expect(new Redactor([secret]).redact(text)).toBe(masked);
});

describe("an http step", () => {
  const granting = (hosts) =>
    folderWith({ "stepyard.config.yaml": { environments: { local: { islands: { test: { hosts } } } } } });

  test.for([
    [["127.0.0.1"], "/", "OK", ["/"]],
    [[], "/", "ERROR", []],
    [["*.127.0.0.1", "27.0.0.1"], "/", "ERROR", []],
    [["127.0.0.1"], "/away", "ERROR", ["/away"]],
  ])("with the hosts %j, asking for %s, ends %s", async ([hosts, path, status, reached]) => {
    const seen = [];
    const port = await listen(({ url }, response) => {
      seen.push(url);
      response.writeHead(url === "/away" ? 302 : 200, { location: `http://localhost:${port}/` }).end();
    });
    const { steps } = await reportOf(pipelineOf([request(`http://127.0.0.1:${port}${path}`)]), {
      folder: granting(hosts),
    });
    expect([steps.a.status, steps.a.error?.name, seen]).toEqual([
      status,
      status === "OK" ? undefined : "HostNotGranted",
      reached,
    ]);
  });
});
