import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { JobFailure } from "../failure.ts";
import type { JobTools } from "../job-type.ts";
import { jobEnvironment, runProcess } from "../process.ts";
import type { JobRequest } from "../request.ts";
import type { Workspace } from "./workspace.ts";

export interface Script {
  /** The file that is written for the program, and its text. */
  name: string;
  text?: string;
  /** In place of those: a file in the working directory. */
  file?: string;
  command: (file: string) => string[] | Promise<string[]>;
  /** How many of the last lines of standard error go into the error. */
  lines: number;
  env?: NodeJS.ProcessEnv;
}

/** Runs a program with the step's parameters as variables, and its input and output in files. */
export async function runScript(
  { name, text = "", file: own, command, lines, env: more }: Script,
  { scratch, cwd, variables }: Workspace,
  { params }: JobRequest,
  { signal, log, redact }: JobTools,
): Promise<string> {
  const file = own === undefined ? join(scratch.folder, name) : join(cwd, own);
  if (own === undefined) await writeFile(file, text);
  const files = { STEPYARD_INPUT: scratch.input, STEPYARD_OUTPUT: scratch.output };
  const env = { ...jobEnvironment(), ...params, ...variables, ...more, ...files };
  const { failure, stderr } = await runProcess(await command(file), { cwd, env, signal, log });
  if (failure) {
    const named =
      own === undefined ? redact(stderr).replaceAll(`${file}: `, "").replaceAll(file, name) : redact(stderr);
    const plain = cwd.startsWith(scratch.folder) ? named.replaceAll(`${cwd}/`, "") : named;
    const lastWords = plain.trim().split("\n").slice(-lines).join("\n").trimStart().slice(-2000);
    throw new JobFailure("ScriptError", `The script ended with ${failure}${lastWords ? `: ${lastWords}` : "."}`);
  }
  return (await scratch.readOutput()) || "{}";
}
