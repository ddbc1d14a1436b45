import { createRequire } from "node:module";
import { Command, CommanderError, InvalidArgumentError } from "commander";
import { InvalidInput } from "../definition/problems.ts";
import type { RunOptions } from "./run.ts";
import type { ServeOptions } from "./serve.ts";
import { complain, EXIT, printJson } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";
import type { TicksOptions } from "./ticks.ts";

// Each command is loaded only when it is called, which keeps the small ones quick.

let status: ExitStatus = EXIT.ok;

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError("A port is a number from 0 to 65535.");
  return Number(text);
}

function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const { version } = createRequire(import.meta.url)("stepyard/package.json") as { version: string };
const program = new Command("stepyard")
  .description("Data pipelines on AWS Step Functions, and on your laptop")
  .version(version)
  .exitOverride();

function command(usage: string, description: string): Command {
  return program.command(usage).description(description).option("--json", "print one JSON value and nothing else");
}

command("validate <files...>", "report every problem in pipeline definitions").action(
  async (files: string[], options: { json?: boolean }) => {
    status = await (await import("./validate.ts")).validate(files, options);
  },
);

command("compile <file>", "print a pipeline's state machine").action(async (file: string) => {
  status = await (await import("./validate.ts")).compile(file);
});

command("run <file>", "run a pipeline on the embedded runtime")
  .option("--input <json>", "the run's input, or @FILE to read it from a file")
  .option("--param <name=value>", "a parameter; may be repeated", collect)
  .option("--answer <step=outcome>", "OK or KO for an approval or a callback; may be repeated", collect)
  .option("--at <time>", "the logical time, such as 2026-03-02T01:30:00Z")
  .option("--data <dir>", "keep the run and its logs in this folder, where `serve` can read them")
  .action(async (file: string, options: RunOptions) => {
    status = await (await import("./run.ts")).run(file, options);
  });

command("test <files...>", "run pipeline tests, with mocks and a simulated clock").action(
  async (files: string[], options: { json?: boolean }) => {
    status = await (await import("./test.ts")).test(files, options);
  },
);

command("ticks <file>", "list the next ticks of a pipeline's schedule")
  .option("--from <time>", "list those after this time; by default now")
  .option("--count <n>", "how many", "5")
  .action(async (file: string, options: TicksOptions) => {
    status = await (await import("./ticks.ts")).ticks(file, options);
  });

command("serve", "serve the REST API on loopback")
  .option("--port <n>", "the port; 0 picks a free one", port, 4780)
  .option("--data <dir>", "where all is stored", ".stepyard")
  .action(async (options: ServeOptions) => {
    status = await (await import("./serve.ts")).serve(options);
  });

function statusAfter(error: unknown): ExitStatus {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.ok;
  if (!(error instanceof CommanderError || error instanceof InvalidInput)) throw error;
  const errors =
    error instanceof InvalidInput
      ? error.problems
      : [{ code: "usage", path: "", message: error.message, remedy: "See stepyard --help." }];
  if (error instanceof InvalidInput) complain(error.message);
  if (process.argv.includes("--json")) printJson({ status: "INVALID", errors });
  return EXIT.badInput;
}

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  complain(`The output cannot be written: ${error.message}`);
  process.exit(EXIT.failed);
});

await program.parseAsync().catch((error) => (status = statusAfter(error)));
process.stdout.write("", () => process.stderr.write("", () => setImmediate(() => process.exit(status))));
