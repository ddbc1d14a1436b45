import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { holdsSecret, Redactor } from "../../lib/job-kit/secrets/redactor.ts";
import { folderWith, pipelineOf, problemsOf, reportOf, shell, simulate, transform } from "../support/pipelines.ts";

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
  const { report } = await simulate(pipelineOf(steps), { folder: folderWith() }, () => ({
    aroundService,
    aroundInvoke,
  }));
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
      a: { error: { name: "SecretInOutput" } },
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
    expect(report.steps.a.error.name).toBe("SecretInOutput");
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

const base64 = (text) => Buffer.from(text).toString("base64");

describe("a log", () => {
  test.for([
    ["wJ/K7+é", String.raw`{"k":"wJ\/K7+\u00E9"}`, '{"k":"***"}'],
    ["wJ/K7+é", "GET /?k=wJ/K7%2b%C3%A9", "GET /?k=***"],
    ["a b\\😀", String.raw`a+b\\\ud83d\ude00!`, "***!"],
    ["etl", "Shetland etl, pin=etl etl2", "Shetland ***, pin=*** etl2"],
    ["4711", `Basic ${base64("bob:4711")} 147110`, "Basic *** 147110"],
    ['{"key": "open sesame"}', '{"key": "open sesame"}', "***"],
    ['{"username":"warehouse","password":"Zq9SECRET"}', "p=Zq9SECRET as warehouse", "p=*** as warehouse"],
    ['{"db":{"whatever":"Zq9SECRET"}}', "p=Zq9SECRET", "p=***"],
    ["postgres://bob:Zq9%40SECRET@db/shop", "PGPASSWORD=Zq9@SECRET db/shop", "PGPASSWORD=*** db/shop"],
    ["Server=db;Uid=bob;Pwd=Zq9SECRET;", "bob Zq9SECRET", "bob ***"],
    ["Bearer Zq9SECRET", "token Zq9SECRET", "token ***"],
    ["Zq9&<SE'C>", "<p>Zq9&amp;&lt;SE&#x27;C&gt;</p>", "<p>***</p>"],
    ['{"database":"warehouse","password":"Zq9SECRET"}', "no table in warehouse", "no table in warehouse"],
    [
      "https://hooks.example.com/T0/Zq9SECRETxyzABCDEF12",
      "Cannot POST /T0/Zq9SECRETxyzABCDEF12",
      "Cannot POST /T0/***",
    ],
    [LONG, `<${encodeURIComponent(LONG)}>`, "<***>"],
  ])("hides a secret in any spelling: %#", ([secret, text, masked]) => {
    expect(new Redactor([secret]).redact(text)).toBe(masked);
  });

  test.for(["Zq9SECRET&plain", "Zq9 'SECRET\" $é\\\\x", "Zq9\tSECRET?>~"])(
    "hides %j as real tools print it",
    (secret) => {
      const script = String.raw`exec 2>&1
      printf '%q\n' "$P"; LC_ALL=C printf '%q\n' "$P"; declare -p P; (set -x; : "$P")
      for user in b bo bob; do echo "Basic $(printf '%s:%s' $user "$P" | base64)"; done
      printf '%050d%s' 0 "$P" | base64; printf %s "$P" | od -An -v -tx1 | tr -d ' \n'; echo
      node -p 'JSON.stringify(JSON.stringify(process.env.P)) + encodeURIComponent(encodeURIComponent(process.env.P))'`;
      const printed = execFileSync("bash", ["--norc", "-c", script], {
        env: { PATH: process.env.PATH, P: secret },
        encoding: "utf8",
      });
      const lines = new Redactor([secret]).redact(printed).trim().split("\n");
      expect(lines).toHaveLength(10);
      for (const line of lines) expect(line).toMatch(/^(declare -x P=|\+ : |Basic )?[$'"\\]*(\*\*\*[$'"\\]*)+$/);
    },
  );
});

describe("a bundle", () => {
  test.for([
    ["Zq9;SECRET&x y", (p) => `USER=bob\nPASSWORD=${p}\n`],
    ["Zq9 SECRET x", (p) => `password: ${p}\nuser: bob`],
    ["Zq9;SECRET", (p) => `Server=db;Pwd={${p}};Uid=bob`],
    ["Zq9&SECRET", (p) => `Server=db;Password=${p};Uid=bob`],
    ["Zq9 SECRET", (p) => `bob:${p}`],
    ["ghp_Zq9SECRETxyz", (p) => `https://${p}@example.com/a.git`],
    ["Zq9SECRET", (p) => `Basic ${base64(`bob:${p}`)}`],
    ["Zq9SECRET", (p) => base64(`{"PGPASSWORD":"${p}"}`)],
    ['Zq9"SECRET', (p) => JSON.stringify({ config: JSON.stringify({ API_KEY_2: p }) })],
    ["Zq9SECRET", (p) => `\ufeff{"secretAccessKey":"${p}"}`],
    ["Zq9SECRET", (p) => `{'password': '${p}'}`],
    ["12345678901234567891", (p) => `{"password":${p}}`],
    ["Zq9SECRET", (p) => `{"passwords":{"database":"${p}"}}`],
    ["abc1234", (p) => `{"api_key":"${p}"}`],
    ["https://example.com/hook/abc", (p) => `{"webhook_url":"${p}"}`],
  ])("does not give away its password %s: %#", ([password, bundle]) => {
    expect(new Redactor([bundle(password)]).redact(`<${password}>`)).toBe("<***>");
    expect(holdsSecret(JSON.stringify([password]), bundle(password))).toBe(true);
  });

  test.for([
    ...["keyspace", "author", "authority", "projectKey", "public_key", "token_expiry", "AccessKeyId"].map((name) =>
      JSON.stringify({ [name]: "analytics", password: "Zq9SECRET" }),
    ),
    '{"credentials":{"database":"analytics","account":"analytics","password":"Zq9SECRET"},"useToken":true}',
    "mongodb://bob:Zq9SECRET@db/?authSource=analytics",
  ])("lets an output hold what is no credential: %s", (secret) => {
    expect(holdsSecret('["analytics",true]', secret)).toBe(false);
    expect(holdsSecret('["Zq9SECRET"]', secret)).toBe(true);
  });
});

describe("an output", () => {
  test.for([
    ["etl", '{"city":"Shetland","note":"the etl job","etl":1}', false],
    ["etl", '{"user":["etl"]}', true],
    ["4711", '{"id":14711,"price":4711.5,"text":"no. 4711"}', false],
    ["4711", '{"id":4711}', true],
    ["Zq9SECRET", '{"url":"/?k=Zq9SECRET&x"}', true],
    ["Zq9SECRET", '{"Zq9SECRET":1}', true],
    ["Zq9SECRET", String.raw`"\u005aq9SECRET"`, true],
    ["Zq9SECRET", `"Basic ${base64("bob:Zq9SECRET")}"`, true],
    [
      '{"engine":"postgres","port":5432,"bucket":"data-lake-eu","password":"Zq9SECRET"}',
      '["postgres",5432,"data-lake-eu"]',
      false,
    ],
    ['{"keyVersion":1,"pin":4711}', "[1]", false],
    ['{"keyVersion":1,"pin":4711}', "[4711]", true],
    ['{"engine":"postgres","password":"Zq9SECRET"}', '["Zq9SECRET"]', true],
  ])("with the secret %s, %s holds it: %s", ([secret, document, holds]) => {
    expect(holdsSecret(document, secret)).toBe(holds);
  });

  test("reaches the next step unchanged, or fails its own and names the alias", async () => {
    vi.stubEnv("STEPYARD_SECRET_ETL", "etl");
    vi.stubEnv("STEPYARD_SECRET_PIN", "4711");
    const giving = (id, text) =>
      shell(id, `echo '${text}' > "$STEPYARD_OUTPUT"`, [], { secrets: { U: "etl", P: "pin" } });
    const { steps } = await reportOf(
      pipelineOf([
        giving("a", '{"id":147110,"city":"Shetland"}'),
        transform("b", "$", ["a"]),
        giving("c", '{"id":4711,"city":"Shetland"}'),
        giving("d", '"etl"'),
        giving("e", "pin 4711"),
      ]),
    );
    expect(steps.b.output).toEqual({ id: 147110, city: "Shetland" });
    expect(steps.c.error).toMatchObject({ name: "SecretInOutput", message: expect.stringContaining("secret pin,") });
    expect(steps.d.error.message).toContain("secret etl,");
    expect(steps.e.error.name).toBe("InvalidJson");
    expect(JSON.stringify([steps.c, steps.e].map(({ error, output }) => [error, output]))).not.toContain("4711");
  });
});

describe("an http step", () => {
  const [png, latin] = [Buffer.from("89504e470d0a1a0a0000000d", "hex"), Buffer.from("caf\xe9", "latin1")];

  test.for([
    ["image/png", png, undefined, undefined],
    ["image/png;charset=ISO-8859-1", png, undefined, undefined],
    ["text/plain", latin, undefined, undefined],
    ["text/plain;charset=klingon", latin, undefined, undefined],
    ["application/json", Buffer.from('"caf\xe9"', "latin1"), undefined, undefined],
    ["application/json", Buffer.from('"caf\xe9"', "latin1"), "latin1", "café"],
    ["text/plain;charset=latin1", latin, undefined, "café"],
    ["text/csv;charset=windows-1252", Buffer.from("\x80 \x93a\x94", "latin1"), undefined, "€ “a”"],
    ["image/png", png, "base64", png.toString("base64")],
  ])("keeps a body of %s whole, or fails: %#", async ([type, bytes, responseEncoding, body]) => {
    const port = await listen((_, response) => response.setHeader("content-type", type).end(bytes));
    const { steps } = await reportOf(pipelineOf([request(`http://127.0.0.1:${port}/`, { responseEncoding })]));
    expect([steps.a.output?.body, steps.a.error?.name]).toEqual([body, body ? undefined : "BodyNotText"]);
  });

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
