import { API } from "../../api/contract/api.ts";
import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { formatChain } from "../views/insight.ts";
import { connectToRead } from "./api/connect.ts";
import type { ReadOptions } from "./api/connect.ts";

export async function explain(id: string, step: string, options: ReadOptions): Promise<ExitStatus> {
  const client = await connectToRead(options);
  const { value } = await client.call(API.explainStep, { id, step });
  if (options.json) printJson(value);
  else say(formatChain(value.chain));
  return EXIT.ok;
}
