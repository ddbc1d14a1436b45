import { LIMITS } from "../base/limits.ts";
import { quote, refuse } from "../base/problems.ts";
import type { Finding } from "../base/problems.ts";
import { timeSchema } from "../base/time.ts";
import { check } from "../core/definition/shape.ts";
import { inFile } from "../core/definition/source-file.ts";
import { decodeText, tooLarge } from "../core/definition/source.ts";
import type { StartRequest } from "../core/messages/start.ts";
import { readBytes } from "../local/files.ts";

/** What a run is given, by every command that starts one. */
export interface StartOptions {
  input?: string;
  param?: string[];
  at?: string;
}

async function readInput(file: string): Promise<string> {
  const bytes = await readBytes(file, LIMITS.documentBytes);
  if (bytes.length > LIMITS.documentBytes) throw tooLarge(LIMITS.documentBytes, "The input");
  return decodeText(bytes);
}

export async function requestOf({ input, param = [], at }: StartOptions): Promise<StartRequest> {
  const findings: Finding[] = [];
  const logicalTime = check(timeSchema.optional(), at, ["--at"], findings);
  const params = param.map((pair): [string, string] => {
    const [, name = "", value = ""] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name)
      findings.push({
        code: "invalid-value",
        path: ["--param"],
        message: `${quote(pair)} is not a name and a value.`,
        remedy: "Write --param NAME=VALUE.",
      });
    return [name, value];
  });
  if (findings.length > 0) refuse(findings);
  const file = input?.startsWith("@") ? input.slice(1) : undefined;
  return {
    input: file ? await inFile(file, () => readInput(file)) : input,
    params: Object.fromEntries(params),
    logicalTime,
  };
}
