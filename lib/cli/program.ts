import { createRequire } from "node:module";
import { Command, InvalidArgumentError, Option } from "commander";
import { EXIT } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

// What the files that declare commands share. Each command is loaded only when it is called, which keeps the small
// ones quick.

/** A command's action sets this. */
export const exit: { status: ExitStatus } = { status: EXIT.ok };

export function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError("A port is a number from 0 to 65535.");
  return Number(text);
}

export function count(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number, from 1.");
  return Number(text);
}

export function versionNumber(text: string): number | "latest" {
  if (text === "latest") return text;
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number, from 1, or `latest`.");
  return Number(text);
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const { version } = createRequire(import.meta.url)("stepyard/package.json") as { version: string };
export const program = new Command("stepyard")
  .description("Data pipelines on AWS Step Functions, and on your laptop")
  .version(version)
  // Else `rerun --version 2` would print the version above, and succeed.
  .enablePositionalOptions()
  .exitOverride();

export function command(usage: string, description: string): Command {
  return program.command(usage).description(description).option("--json", "print one JSON value and nothing else");
}

/** What the commands that read the project's configuration are given. */
export interface LocalOptions {
  config?: string;
  json?: boolean;
}

export function local(usage: string, description: string): Command {
  return command(usage, description).option(
    "--config <file>",
    "the configuration; by default the nearest stepyard.config.yaml",
  );
}

export const envOption = new Option(
  "--env <name>",
  "the environment of the configuration that definitions must fit; by default the server's, or else local",
);

export function remote(usage: string, description: string): Command {
  return command(usage, description).option("--url <url>", "the address of the API; by default STEPYARD_URL");
}

/** A command that only reads runs. */
export function reading(usage: string, description: string): Command {
  return remote(usage, description).option("--data <dir>", "read this data folder instead; with no URL, .stepyard");
}
