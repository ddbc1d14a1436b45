import { dirname, resolve } from "node:path";
import { LIMITS } from "../definition/limits.ts";
import { quote, refuse } from "../definition/problems.ts";
import type { Finding } from "../definition/problems.ts";
import { check } from "../definition/shape.ts";
import { decodeText, tooLarge } from "../definition/source.ts";
import { timeSchema } from "../definition/time.ts";
import { RealClock } from "../local/clock.ts";
import { inFile, readBytes, readSourceFile } from "../local/files.ts";
import { fullReport, publisher } from "../local/launch.ts";
import { Library } from "../local/library.ts";
import { startRuntime } from "../local/runtime.ts";
import { startRun } from "../runs/start.ts";
import type { StartRequest } from "../runs/start-request.ts";
import type { Services } from "../services.ts";
import { follow } from "./follow.ts";
import { formatReport } from "./report-view.ts";
import { complain, EXIT, formatWarning, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

export interface RunOptions {
  input?: string;
  param?: string[];
  answer?: string[];
  at?: string;
  data?: string;
  json?: boolean;
}

async function readInput(file: string): Promise<string> {
  const bytes = await readBytes(file, LIMITS.documentBytes);
  if (bytes.length > LIMITS.documentBytes) throw tooLarge(LIMITS.documentBytes, "The input");
  return decodeText(bytes);
}

async function requestOf({ input, param = [], at }: RunOptions): Promise<StartRequest> {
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

/** There is no API here through which an approval or a callback could be answered, so the command line does it. */
function answering(pairs: readonly string[]): Services["mockFor"] {
  const stray = pairs.find((pair) => !/^[\w/-]+=(OK|KO)$/.test(pair));
  if (stray !== undefined)
    refuse([
      {
        code: "invalid-value",
        path: ["--answer"],
        message: `${quote(stray)} is not an answer.`,
        remedy: "Write --answer STEP=OK or STEP=KO.",
      },
    ]);
  const answers = new Map(pairs.map((pair) => pair.split("=") as [string, string]));
  return ({ name }, { id, job }) => {
    if (!job?.awaitsAnswer) return undefined;
    const outcome = answers.get(`${name}/${id}`) ?? answers.get(id);
    const error = {
      name: "NoAnswer",
      message: `Give --answer ${id}=OK or ${id}=KO, or run this through \`stepyard serve\`.`,
    };
    return () => Promise.resolve(outcome ? { output: JSON.stringify({ outcome }) } : { error });
  };
}

export async function run(file: string, options: RunOptions): Promise<ExitStatus> {
  const source = await readSourceFile(file);
  const request = await requestOf(options);
  const runtime = await startRuntime({
    clock: new RealClock(),
    folder: resolve(dirname(file)),
    data: options.data,
    mockFor: answering(options.answer ?? []),
  });
  const { services } = runtime;
  const { pipeline, item: version } = await new Library(publisher(services)).add(source);

  for (const warning of version.warnings) complain(formatWarning(file, warning));
  const ended = follow(runtime, pipeline.name, options.json ? complain : say);
  const { item } = (await startRun(services, pipeline.name, request, { mayOverlap: true })).run;
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => void services.aws.machines.stop(item.executionArn, "Interrupted"));
  await ended;
  await runtime.halt();

  const report = await fullReport(services, item.id);
  for (const warning of report.warnings.slice(version.warnings.length)) complain(formatWarning(file, warning));
  if (options.json) printJson(report);
  else say(`\n${formatReport(report)}`);
  return report.status === "OK" ? EXIT.ok : EXIT.failed;
}
