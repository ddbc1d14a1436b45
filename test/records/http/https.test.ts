import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stepyard } from "../../support/command.ts";
import { folderWith } from "../../support/pipelines.ts";
import { SLOW } from "../../support/suites.ts";

test("pages are read over HTTPS, and only from a server that is trusted", SLOW, async () => {
  const keys = folderWith();
  const certify = "req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=api -addext";
  execFileSync("openssl", [...certify.split(" "), "subjectAltName=IP:127.0.0.1"], { cwd: keys, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(keys, name)));
  const seen = [];
  const server = createServer({ key, cert }, ({ url, headers }, response) => {
    const link = url === "/" ? { link: '</2>; rel="next"' } : {};
    response.writeHead(200, { "content-type": "application/json", ...link }).end(`[{"id":${seen.push(headers.key)}}]`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const from = { url: `https://127.0.0.1:${server.address().port}/`, headers: { key: "k" } };
  const steps = [{ id: "load", type: "sync", with: { from, to: "out.csv" } }];
  const cwd = folderWith({ "api.yaml": JSON.stringify({ name: "api", island: "main", steps }) });
  const run = (NODE_EXTRA_CA_CERTS?) =>
    stepyard(["run", "api.yaml"], { cwd, env: { ...process.env, NODE_EXTRA_CA_CERTS } });

  const { stdout, stderr } = await run();
  expect([stdout + stderr, seen]).toEqual([expect.stringMatching(/self.signed certificate/), []]);
  expect((await run(join(keys, "cert"))).status).toBe(0);
  expect([readFileSync(join(cwd, "out.csv"), "utf8"), seen]).toEqual(["id\n1\n2\n", ["k", "k"]]);
});
