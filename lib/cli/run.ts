import { dirname, resolve } from "node:path";
import { LIMITS } from "../definition/limits.ts";
import { quote, refuse } from "../definition/problems.ts";
import type { Finding } from "../definition/problems.ts";
import { check } from "../definition/shape.ts";
import { decodeText, tooLarge } from "../definition/source.ts";
import { timeSchema } from "../definition/time.ts";
import { RealClock } from "../local/clock.ts";
import { inFile, readBytes, readSourceFile } from "../local/files.ts";
import { fullReport, publishFile } from "../local/launch.ts";
import { startRuntime } from "../local/runtime.ts";
import type { Runtime } from "../local/runtime.ts";
import { RUN_CHANGED, STEP_CHANGED } from "../runs/announce.ts";
import type { RunChange, StepChange } from "../runs/announce.ts";
import { startRun } from "../runs/start.ts";
import type { StartRequest } from "../runs/start.ts";
import { formatElapsed, formatReport } from "./report-view.ts";
import { complain, EXIT, formatWarning, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

export interface RunOptions {
  input?: string;
  param?: string[];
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

/** Shows each step as it changes, and resolves when the run has ended. */
function follow({ bus, clock }: Runtime, pipeline: string, show: (line: string) => void): Promise<void> {
  const start = clock.now();
  return new Promise((ended) =>
    bus.listen(({ "detail-type": type, detail }) => {
      if (detail.pipeline !== pipeline) return;
      if (type === RUN_CHANGED && (detail as unknown as RunChange).status !== "RUNNING") ended();
      if (type !== STEP_CHANGED) return;
      const { step, status } = detail as unknown as StepChange;
      show(`${formatElapsed(clock.now() - start).padStart(7)}  ${status.padEnd(9)}  ${step}`);
    }),
  );
}

export async function run(file: string, options: RunOptions): Promise<ExitStatus> {
  const source = await readSourceFile(file);
  const request = await requestOf(options);
  const runtime = await startRuntime({ clock: new RealClock(), folder: resolve(dirname(file)), data: options.data });
  const { services } = runtime;
  const { pipeline, item: version } = await publishFile(services, source);
  for (const warning of version.warnings) complain(formatWarning(file, warning));

  const ended = follow(runtime, pipeline.name, options.json ? complain : say);
  const { item } = (await startRun(services, pipeline.name, request)).run;
  for (const signal of ["SIGINT", "SIGTERM"])
    process.once(signal, () => void services.aws.machines.stop(item.executionArn, "Interrupted"));
  await ended;
  await runtime.halt();

  const report = await fullReport(services, item.id);
  if (options.json) printJson(report);
  else say(`\n${formatReport(report)}`);
  return report.status === "OK" ? EXIT.ok : EXIT.failed;
}
