import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { digest } from "../../lib/base/digest.ts";
import { GrowingText } from "../../lib/cli/remote/growing-text.ts";
import { HiddenValues } from "../../lib/job-kit/secrets/secrets.ts";
import { secretVariable } from "../../lib/local/aws/outside.ts";
import { LogTail } from "../../lib/workers/log.ts";
import { servedProject } from "../support/code.ts";
import { serve, spawnStepyard } from "../support/command.ts";
import { folderWith, pipelineOf, shell } from "../support/pipelines.ts";
import { seedCount, SEEDED, SLOW } from "../support/suites.ts";

const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });
const AWAIT = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

test(
  "wherever a log is cut into chunks, what is shown meanwhile is the start of what is shown in the end",
  SEEDED,
  () => {
    for (let seed = 0; seed < seedCount(3, 60); seed++) {
      const token = digest(`token ${seed}`, 12 + ((seed * 7) % 50));
      const key = `-----BEGIN KEY-----\nab\n${digest(`key ${seed}`, 40)}\ncd\n-----END KEY-----`;
      const wrapped = Buffer.from(`${"-".repeat(45 + (seed % 12))}${token} and more`)
        .toString("base64")
        .replace(/.{76}(?=.)/g, "$&\n");
      const log = `start\ntoken=${token}.\n${key}\nplain\n${wrapped}\n> ${Buffer.from(token).toString("hex")}\nend\n`;
      const hidden = new HiddenValues();
      hidden.add("token", token);
      hidden.add("key", key);
      const tail = new LogTail(hidden);
      const shown = [...log].map((character) => (tail.add(character), tail.text({ isRunning: true })));

      expect(tail.text(), `seed ${seed}`).toBe("start\ntoken=***.\n***\nplain\n***\n> ***\nend\n");
      expect(
        shown.filter((text) => !tail.text().startsWith(text)),
        `seed ${seed}`,
      ).toEqual([]);
      expect(shown.at(-1)).toBe(tail.text());
    }
  },
);

test("a follower gets each line once, also after the log has lost its start", () => {
  const [tail, follower] = [new LogTail(new HiddenValues()), new GrowingText()];
  for (let round = 0; round < 5; round++) {
    const lines = Array.from({ length: 20_000 }, (_, i) => `round ${round}, line ${i}\n`).join("");
    tail.add(lines);
    expect(follower.added(tail.text()) === lines, `round ${round}`).toBe(true);
    expect(follower.added(tail.text())).toBe("");
  }
  expect(tail.text()).toMatch(/^\[Only the last/);
});

test("`logs --follow` shows output while its step runs, once, and with no part of a secret", SLOW, async () => {
  vi.stubEnv(secretVariable("token"), "first-half-second-half");
  const cwd = folderWith();
  const { publish, start, call, env } = await servedProject(cwd);
  const script = `echo one; printf %s "\${T:0:11}"; ${AWAIT("go")}; echo "\${T:11}"; echo two`;
  const { id } = await start(
    await publish(pipelineOf([shell("a", script, [], { secrets: { T: "token" }, forEach: { items: "[1]" } })])),
  );
  const follower = spawnStepyard(["logs", id, "--follow"], { env });
  let printed = "";
  follower.stdout.on("data", (text) => (printed += text));

  await until(() => expect(printed).toContain("| one"));
  const { logsUrl } = (await call("GET", `/v1/runs/${id}`)).body.steps.a.items[0];
  expect((await call("GET", logsUrl)).text).toBe("one\n");
  writeFileSync(join(cwd, "go"), "");
  expect(await once(follower, "close")).toEqual([0, null]);
  expect(
    printed
      .replace(/^\S+Z +/gm, "")
      .replace(/: Ran.*/, "")
      .trim()
      .split("\n"),
  ).toEqual([
    "(run)  Run of case version 1 created",
    "a  RUNNING",
    "a, item 0, attempt 1",
    "  | one",
    "  | ***",
    "  | two",
    "a  OK",
    "(run)  OK",
  ]);
});

test("a log survives a kill -9 of what runs the job", SLOW, async () => {
  const cwd = folderWith();
  const first = await serve(cwd);
  const { id } = await first.start(await first.publish(pipelineOf([shell("a", `printf 'so far'; ${AWAIT("never")}`)])));
  await until(async () => expect((await first.call("GET", `/v1/runs/${id}/steps/a/logs`)).text).toBe("so far"));
  await first.kill("SIGKILL");

  const { call, ended } = await serve(cwd);
  const { status, steps } = await ended(id);
  expect([status, (await call("GET", steps.a.logsUrl)).text]).toEqual(["ERROR", "so far"]);
  const outputs = async (query) =>
    (await call("GET", `/v1/runs/${id}/log${query}`)).body.items.filter(({ kind }) => kind === "output");
  expect([await outputs(""), await outputs("?since=2999-01-01T00:00:00Z")]).toMatchObject([[{ text: "so far" }], []]);
});

test("a progress bar shows while a step with secrets runs", () => {
  const tail = new LogTail(new HiddenValues(["a made-up secret"]));
  tail.add("10%\r20%\ra made-");
  expect(tail.text({ isRunning: true })).toBe("10%\r20%\r");
});

test("a follower finds what is new among lines that are all alike", () => {
  const [tail, follower] = [new LogTail(new HiddenValues()), new GrowingText()];
  const alike = (count) => "WARNING: row skipped, no customer id: é\n".repeat(count);
  tail.add(alike(30_000));
  follower.added(tail.text());
  tail.add(`IMPORTANT\n${alike(200)}`);
  expect(follower.added(tail.text())).toBe(`IMPORTANT\n${alike(200)}`);
});
