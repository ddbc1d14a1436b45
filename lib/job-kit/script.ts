import { stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { JobFailure } from "./failure.ts";
import type { JobServices } from "./job-services.ts";
import type { JobTools } from "./job-type.ts";
import { jobEnvironment, runProcess } from "./process.ts";
import type { JobRequest } from "./request.ts";
import { withScratch } from "./scratch.ts";

export interface Script {
  /** The file that is written for the program, and its text. */
  name: string;
  text: string;
  command: (file: string) => string[] | Promise<string[]>;
  /** How many of the last lines of standard error go into the error. */
  lines: number;
  env?: NodeJS.ProcessEnv;
}

export async function scriptsFolderOf({ grantsOf, folder }: JobServices, island: string): Promise<string> {
  const { scripts } = grantsOf(island);
  if (scripts === undefined) return folder;
  if ((await stat(scripts).catch(() => undefined))?.isDirectory()) return scripts;
  throw new JobFailure("FileNotFound", `The \`scripts\` of the island ${island} is ${scripts}, which is not a folder.`);
}

/** Runs a program with the step's parameters as variables, and its input and output in files. */
export function runScript(
  { name, text, command, lines, env: own }: Script,
  { island, input, params }: JobRequest,
  { services, signal, log, redact }: JobTools,
): Promise<string> {
  return withScratch(input, async (scratch) => {
    const file = join(scratch.folder, name);
    await writeFile(file, text);
    const files = { STEPYARD_INPUT: scratch.input, STEPYARD_OUTPUT: scratch.output };
    const env = { ...jobEnvironment(), ...params, ...own, ...files };
    const cwd = await scriptsFolderOf(services, island);
    const { failure, stderr } = await runProcess(await command(file), { cwd, env, signal, log });
    if (failure) {
      const plain = redact(stderr).replaceAll(`${file}: `, "").replaceAll(file, name);
      const lastWords = plain.trim().split("\n").slice(-lines).join("\n").trimStart().slice(-2000);
      throw new JobFailure("ScriptError", `The script ended with ${failure}${lastWords ? `: ${lastWords}` : "."}`);
    }
    return (await scratch.readOutput()) || "{}";
  });
}
