import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { isOnPath } from "../../lib/job-kit/process.ts";
import { RealClock } from "../../lib/local/clock.ts";
import { fullReport } from "../../lib/local/launch.ts";
import { prepareRun } from "../../lib/local/prepare-run.ts";
import { startRuntime } from "../../lib/local/runtime.ts";
import { makeWheel } from "../../test/support/wheels.ts";
import { figure, heading, median } from "./figures.ts";

const ROUNDS = 15;
const FILES = 250;
const FILE_BYTES = 20_000;

export async function benchCode(): Promise<void> {
  heading(`A warm python step, median of ${ROUNDS} (target: 5 MB of code and an environment add at most 100 ms)`);
  if (!(await isOnPath("uv"))) return figure("not measured", "There is no uv on PATH.", false);
  const folder = mkdtempSync(join(tmpdir(), "stepyard-bench-"));
  process.env.XDG_CACHE_HOME = join(folder, ".cache");
  // A version manager's shim, or the machine's own packages, would slow only the step that has no environment.
  execFileSync("python3", ["-m", "venv", "--without-pip", join(folder, ".bare")]);
  process.env.PATH = [join(folder, ".bare/bin"), process.env.PATH].join(delimiter);
  for (let i = 0; i < FILES; i++) {
    mkdirSync(join(folder, `src/part${i % 25}`), { recursive: true });
    writeFileSync(join(folder, `src/part${i % 25}/module${i}.py`), `#${i}`.padEnd(FILE_BYTES, "x"));
  }
  makeWheel(join(folder, "wheels"), "greet", "1.0", { "greet.py": "" });

  const runtime = await startRuntime({ clock: new RealClock(), folder });
  const { services, clock } = runtime;
  const timeOf = async (name: string, settings: object, code?: string[]): Promise<number> => {
    const value = { name, island: "bench", code, steps: [{ id: "work", type: "python", with: settings }] };
    const runnable = await prepareRun(services, { file: join(folder, `${name}.json`), value });
    const times: number[] = [];
    for (let round = 0; round <= ROUNDS; round++) {
      const { id } = (await runnable.start({})).run.row;
      let report = await fullReport(services, id);
      while (!report.endedAt) report = await clock.sleepUntil(clock.now() + 250).then(() => fullReport(services, id));
      if (report.status !== "OK") throw new Error(report.error?.message);
      times.push(Date.parse(report.endedAt) - Date.parse(report.startedAt));
    }
    return median(times.slice(1));
  };
  const bare = await timeOf("bare", { script: "pass" });
  const requirements = ["--no-index", "./wheels/greet-1.0-py3-none-any.whl"];
  const full = await timeOf("full", { script: "import greet", requirements }, ["src", "wheels"]);
  figure("with no code", `${bare} ms`);
  figure(`with ${FILES} files and an environment`, `${full} ms, ${full - bare} ms more`, full - bare <= 100);
  await runtime.halt();
  rmSync(folder, { recursive: true });
}
