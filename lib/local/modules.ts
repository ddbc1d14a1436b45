import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { digest } from "../base/digest.ts";
import { CONFIG_FILE } from "../environment/config.ts";
import type { EnvironmentConfig } from "../environment/config.ts";
import { granted } from "../environment/grants.ts";
import { JobFailure } from "../job-kit/failure.ts";
import { jobEnvironment, runProcess } from "../job-kit/process.ts";
import { withScratch } from "../job-kit/scratch.ts";
import { failure } from "./aws/lambda.ts";
import type { LocalFunction } from "./aws/lambda.ts";
import { builtProgram, HANDLER_THREW } from "./programs.ts";

const EXTENSIONS = ["mjs", "js", "cjs"];

/** The modules that stand for `lambda` aliases. Each call has its own process, so a timeout can stop it. */
export class Modules {
  private readonly paths = new Map<string, string>();

  constructor(
    private readonly folder: string,
    private readonly config: EnvironmentConfig | undefined,
  ) {}

  /** Gives a function name that `find` knows. */
  readonly functionFor = (island: string, alias: string): string => {
    const named = granted(granted(this.config?.islands, island)?.functions, alias);
    const candidates = named ? [named] : EXTENSIONS.map((extension) => `functions/${alias}.${extension}`);
    const path = candidates.map((each) => resolve(this.folder, each)).find((each) => existsSync(each));
    if (!path) {
      const remedy = `Write ${resolve(this.folder, candidates[0] ?? "")}, exporting \`handler\`, or name a module in ${CONFIG_FILE}.`;
      throw new JobFailure("UnknownFunction", `There is no module for the function ${alias}. ${remedy}`);
    }
    const name = `module-${digest(path, 16)}`;
    this.paths.set(name, path);
    return name;
  };

  find(name: string): LocalFunction | undefined {
    const path = this.paths.get(name);
    if (!path) return undefined;
    return (payload, signal = new AbortController().signal) =>
      withScratch(payload, async ({ input, output, readOutput }) => {
        let log = "";
        const exit = await runProcess([process.execPath, builtProgram("module-host.mjs"), path, input, output], {
          cwd: this.folder,
          env: jobEnvironment(),
          signal,
          log: (text) => (log = (log + text).slice(-8192)),
        });
        const reply = await readOutput();
        if (reply && (!exit.failure || exit.failure === `status ${HANDLER_THREW}`))
          return { failed: exit.failure !== undefined, payload: reply, log };
        return failure(
          "Runtime.ExitError",
          `The function's process ended with ${exit.failure ?? "status 0"} before it replied.`,
          log,
        );
      });
  }
}
