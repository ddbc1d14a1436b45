import { API } from "../../api/contract/api.ts";
import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { connect } from "./api/connect.ts";
import type { RemoteOptions } from "./api/connect.ts";

export async function pause(name: string, options: RemoteOptions): Promise<ExitStatus> {
  const { value } = await (await connect(options)).call(API.pausePipeline, { name, isRepeatable: true });
  if (options.json) printJson({ name: value.name, paused: true });
  else say(`${value.name} is paused: no schedule or trigger starts it. Runs and backfills under way go on.`);
  return EXIT.ok;
}

export async function resume(name: string, options: RemoteOptions): Promise<ExitStatus> {
  const { value } = await (await connect(options)).call(API.resumePipeline, { name, isRepeatable: true });
  if (options.json) printJson({ name: value.name, paused: false });
  else say(`${value.name} is resumed: its schedule and triggers start it again.`);
  return EXIT.ok;
}
