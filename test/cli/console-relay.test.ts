import { execFileSync } from "node:child_process";
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { clientOf, serve, spawnStepyard, stepyard } from "../support/command.ts";
import { folderWith, pipelineOf, transform } from "../support/pipelines.ts";
import { SLOW } from "../support/suites.ts";

const NO_AWS = {
  PATH: process.env.PATH,
  AWS_REGION: "eu-west-1",
  AWS_CONFIG_FILE: "none",
  AWS_SHARED_CREDENTIALS_FILE: "none",
  AWS_EC2_METADATA_DISABLED: "true",
};
const KEYS = { AWS_ACCESS_KEY_ID: "AKIDEXAMPLE", AWS_SECRET_ACCESS_KEY: "dummy", AWS_SESSION_TOKEN: "session-word" };

/** Signature Version 4, worked out from what arrived and without the library. */
function isSigned({ method, url, headers }, body) {
  const [, scope, names, given] =
    /Credential=AKIDEXAMPLE\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization) ?? [];
  if (!scope?.endsWith("/eu-west-1/execute-api/aws4_request")) return false;
  const sha = (data) => createHash("sha256").update(data).digest("hex");
  const [path, query = ""] = url.split("?");
  const canonical = [
    method,
    path.replaceAll("%", "%25"),
    query.split("&").sort().join("&"),
    ...names.split(";").map((name) => `${name}:${headers[name]}`),
    "",
    names,
    sha(body),
  ].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha(canonical)].join("\n");
  const hmac = (key, part) => createHmac("sha256", key).update(part).digest();
  return [...scope.split("/"), toSign].reduce(hmac, "AWS4dummy").toString("hex") === given;
}

async function consoleFor(api, env) {
  const child = spawnStepyard(["console", "--url", api, "--port", "0"], { env: { ...NO_AWS, ...env } });
  const lines = [];
  for await (const line of createInterface({ input: child.stdout })) if (lines.push(line) === 2) break;
  const [url, token] = lines[1].split(" ").at(-1).split("/#token=");
  return { ...clientOf(url, token), token, lines };
}

/** The console in front of a gateway on loopback, which refuses a wrong signature. Signing needs https. */
async function behindGateway(answer) {
  const cwd = folderWith();
  const certify = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=gateway -addext";
  execFileSync("openssl", [...certify.split(" "), "subjectAltName=IP:127.0.0.1"], { cwd, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  const seen = [];
  const gateway = createServer({ key, cert }, async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming);
    seen.push({ method, url, headers, body });
    const [status, more, content] = isSigned(incoming, body) ? answer(url) : [403, {}, '{"message":"Forbidden"}'];
    response.writeHead(status, { "content-type": "application/json", ...more }).end(content);
  });
  await once(gateway.listen(0, "127.0.0.1"), "listening");
  const close = () => void gateway.close().closeAllConnections();
  onTestFinished(close);
  const api = `https://127.0.0.1:${gateway.address().port}/prod`;
  return { ...(await consoleFor(api, { ...KEYS, NODE_EXTRA_CA_CERTS: join(cwd, "cert") })), seen, close };
}

test("calls are signed, and keep their bytes, conditions and answers", SLOW, async () => {
  const more = { etag: '"8"', location: "/v1/runs/r", "content-encoding": "gzip", "set-cookie": "a=b" };
  const { call, seen, token } = await behindGateway(() => [201, more, gzipSync('{"é":1}')]);
  const conditions = { "if-match": '"7"', "idempotency-key": "monday", "content-type": "application/yaml" };
  const bytes = Buffer.from([0x61, 0xff, 0x00]);
  const reply = await call("PUT", "/v1/runs/a%20b%2F(é)?q=1+2%2B*&a=x&a=y", bytes, { ...conditions, cookie: "c=d" });

  expect([reply.status, reply.body]).toEqual([201, { é: 1 }]);
  expect(Object.keys(more).map((name) => reply.headers.get(name))).toEqual(['"8"', "/v1/runs/r", null, null]);
  expect(seen).toMatchObject([
    {
      method: "PUT",
      url: "/prod/v1/runs/a%20b%2F%28%C3%A9%29?q=1%202%2B%2A&a=x%2Cy",
      headers: conditions,
      body: bytes,
    },
  ]);
  expect(JSON.stringify(seen)).not.toMatch(new RegExp(`${token}|cookie`));
  for (const method of ["GET", "DELETE", "PATCH", "POST"]) expect((await call(method, "/v1/jobs/a")).status).toBe(201);
});

test("only a call under /v1/, with the token and from the console's origin, is passed on", async () => {
  const { url, token, seen } = await behindGateway(() => [200, {}, "{}"]);
  const authorization = `Bearer ${token}`;
  const statusOf = ([path, headers = { authorization }]) =>
    new Promise((resolve) => request(url, { path, headers }, (reply) => resolve(reply.resume().statusCode)).end());
  const tries = [
    ["/v1/me", {}],
    ["/v1/me", { authorization, host: "example.com" }],
    ["/v1/me", { authorization, origin: "http://127.0.0.1:1" }],
    ["/v1/../other"],
    ["/v1/%2e%2e/other"],
    ["//127.0.0.1:1/v1/me"],
    ["/", {}],
  ];
  expect(await Promise.all(tries.map(statusOf))).toEqual([401, 403, 403, 404, 404, 404, 200]);
  expect(seen).toEqual([]);
});

test("what the gateway refuses becomes a problem document, and no redirect is followed", async () => {
  const message = "The security token included in the request is expired\nx-amz-security-token:session-word";
  const answers = {
    expired: [403, {}, JSON.stringify({ message })],
    moved: [307, { location: "/prod/v1/busy" }, ""],
    busy: [429, { "retry-after": "2" }, "Slow down"],
  };
  const { call, seen, close } = await behindGateway((url) => answers[url.split("/").at(-1)]);
  const expired = await call("GET", "/v1/expired");
  expect(expired.body).toMatchObject({ status: 403, detail: expect.stringMatching(/is expired.*Sign in to AWS/) });
  expect(expired.text).not.toContain("session-word");
  expect((await call("GET", "/v1/moved")).body).toMatchObject({ status: 502, detail: expect.stringMatching(/redir/) });
  expect(seen).toHaveLength(2);
  const busy = await call("GET", "/v1/busy");
  expect([busy.body.status, busy.headers.get("retry-after")]).toEqual([429, "2"]);
  close();
  expect((await call("GET", "/v1/me")).body).toMatchObject({ status: 502, detail: expect.stringMatching(/reached/) });
});

test("STEPYARD_TOKEN is sent in place of a signature, and neither printed nor accepted", SLOW, async () => {
  const env = { STEPYARD_TOKEN: "sesame" };
  const { url, call, publish, lines } = await consoleFor((await serve(folderWith(), env)).url, env);
  const definition = pipelineOf([transform("a", "1")]);
  await publish(definition);
  const etag = (await call("GET", "/v1/pipelines/case")).headers.get("etag");
  const save = (description) => call("PUT", "/v1/pipelines/case", { ...definition, description }, { "if-match": etag });
  expect([(await save("one")).status, (await save("two")).body.status]).toEqual([200, 412]);
  expect(lines.join()).not.toContain("sesame");
  expect((await clientOf(url, "sesame").call("GET", "/v1/me")).status).toBe(401);
});

test("it does not start without credentials", async () => {
  expect(await stepyard(["console", "--url", "https://127.0.0.1:1", "--port", "0"], { env: NO_AWS })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("cannot be signed"),
  });
});
