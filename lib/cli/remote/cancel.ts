import { API } from "../../api/contract/api.ts";
import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { connect } from "./api/connect.ts";
import type { RemoteOptions } from "./api/connect.ts";
import { formatBackfill } from "./backfill.ts";

export interface CancelOptions extends RemoteOptions {
  backfill?: boolean;
}

export async function cancel(id: string, options: CancelOptions): Promise<ExitStatus> {
  const client = await connect(options);
  const call = { id, isRepeatable: true };
  const { value } = options.backfill
    ? await client.call(API.cancelBackfill, call)
    : await client.call(API.cancelRun, call);
  if (options.json) printJson(value);
  else say("total" in value ? formatBackfill(value) : `Run ${value.id} of ${value.pipeline} is ${value.status}.`);
  return EXIT.ok;
}
