import { createInterface } from "node:readline";
import { API } from "../../api/contract/api.ts";
import { quote } from "../../base/problems.ts";
import { complain, EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { connect } from "./api/connect.ts";
import type { RemoteOptions } from "./api/connect.ts";
import { badInput } from "./api/failures.ts";

export interface DeleteOptions extends RemoteOptions {
  confirm?: string;
}

async function askForName(name: string, island: string): Promise<string | undefined> {
  if (!process.stdin.isTTY) return undefined;
  complain(
    `This deletes ${name} of the island ${island} for good, with its versions and runs. Type its name to go on:`,
  );
  for await (const line of createInterface({ input: process.stdin })) return line.trim();
  return undefined;
}

/** It takes the name twice, and no `--yes`, so that a command recalled with another name deletes nothing. */
export async function deletePipeline(given: string, options: DeleteOptions): Promise<ExitStatus> {
  const client = await connect(options);
  const { name, island } = (await client.call(API.getPipeline, { name: given })).value;
  const typed = options.confirm ?? (await askForName(name, island));
  if (typed?.toLowerCase() !== name.toLowerCase())
    throw badInput(
      "not-confirmed",
      `Nothing was deleted. Deleting ${quote(name)} removes its versions and runs for good, so its name must be confirmed.`,
      `Give --confirm ${name}. To stop it and keep its history, use \`stepyard pause ${name}\`.`,
    );
  const isNameFree = (await client.call(API.deletePipeline, { name })).status === 200;
  if (options.json) printJson({ name, deleted: true, nameIsFree: isNameFree });
  else say(`${name} is deleted.${isNameFree ? "" : " Its name is free once the rest of it has been removed."}`);
  return EXIT.ok;
}
