import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, PAGES } from "../support/manual.ts";
import { folderWith } from "../support/pipelines.ts";

// Follows each page as a reader would, in one shell, in a copy of the checkout. docs/testing.md gives the conventions.

const PRELUDE = `
  set -eo pipefail
  stepyard() { [[ $1 != serve ]] || set -- "$@" --port "$PORT"; node "$CHECKOUT/bin/stepyard.mjs" "$@"; }
  npx() { [[ $1 == stepyard ]] && "$@"; }
  npm() { [[ $1 == ci || $1 == test ]] || command npm "$@"; }`;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return String(port);
}

/** Block `i` has its text in the file `i`, and leaves its output in `i.out`. */
function scriptFor({ marks }, i) {
  const [text, out] = [`"$BLOCKS/${i}"`, `"$BLOCKS/${i}.out"`];
  if (marks.append) return `cat ${text} >> ${marks.append}`;
  if (marks.shows) return `diff <(grep -v yaml-language-server ${marks.shows}) ${text}`;
  if (marks.serve) return `source ${text} &> ${out}\nuntil grep -q listening ${out}; do kill -0 $!; sleep 0.1; done`;
  return marks.run ? `source ${text} &> ${out}` : "";
}

/** Without what differs from run to run: durations, ports and the widths of columns. */
const steadyLines = (text) =>
  text
    .replace(/\b\d+\.\ds\b/g, "0.0s")
    .replace(/(?<=127\.0\.0\.1:)\d+/g, "4780")
    .split("\n")
    .map((line) => line.trim().replace(/\s+/g, " "))
    .filter(Boolean);

const runnable = PAGES.filter((page) => blocksOf(page).some(({ marks }) => marks.run));

test("the README and the tutorial are among the pages that are run", () => {
  expect(runnable).toEqual(expect.arrayContaining(["README.md", "docs/tutorial.md"]));
});

test.for(runnable)("the commands of %s work, and print what it shows", async (page) => {
  const blocks = blocksOf(page);
  const [cwd, kept, port] = [join(folderWith(), "checkout"), folderWith(), await freePort()];
  cpSync("examples", join(cwd, "examples"), { recursive: true, filter: (path) => !/\/(out|\.stepyard)$/.test(path) });
  for (const name of ["package.json", "bin"]) symlinkSync(resolve(name), join(cwd, name));
  blocks.forEach(({ text }, i) => writeFileSync(join(kept, `${i}`), text.replaceAll(":4780", `:${port}`)));

  const script = [
    PRELUDE,
    ...blocks.map((block, i) => `echo ${i} > "$BLOCKS/at"; touch "$BLOCKS/${i}.out"\n${scriptFor(block, i)}`),
  ];
  const env = {
    ...process.env,
    CHECKOUT: resolve("."),
    BLOCKS: kept,
    PORT: port,
    STEPYARD_TOKEN: undefined,
    STEPYARD_URL: undefined,
  };
  const shell = spawn("bash", ["-c", script.join("\n")], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "inherit", "inherit"],
  });
  // A page's server outlives its shell, in the shell's group.
  if (blocks.some(({ marks }) => marks.serve)) onTestFinished(() => void process.kill(-shell.pid, "SIGKILL"));
  const [status] = await once(shell, "exit");

  const read = (name) => readFileSync(join(kept, name), "utf8");
  const last = Number(read("at"));
  expect(status, `${blocks[last].where}\n${read(`${last}.out`)}`).toBe(0);
  for (const [i, { marks, text, where }] of blocks.entries()) {
    if (!marks.output) continue;
    const printed = steadyLines(read(`${i - 1}.out`));
    for (const line of steadyLines(text)) {
      expect(printed, `${where}\n${read(`${i - 1}.out`)}`).toContain(line);
      printed.splice(0, printed.indexOf(line) + 1);
    }
  }
});
