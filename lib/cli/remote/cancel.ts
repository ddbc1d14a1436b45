import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { formatBackfill } from "./backfill.ts";
import { connect } from "./connect.ts";
import type { RemoteOptions } from "./connect.ts";
import { backfillReply, reportReply } from "./replies.ts";

export interface CancelOptions extends RemoteOptions {
  backfill?: boolean;
}

export async function cancel(id: string, options: CancelOptions): Promise<ExitStatus> {
  const client = await connect(options);
  const call = { isRepeatable: true };
  const { value } = options.backfill
    ? await client.call("POST", ["backfills", id, "cancel"], backfillReply, call)
    : await client.call("POST", ["runs", id, "cancel"], reportReply, call);
  if (options.json) printJson(value);
  else say("total" in value ? formatBackfill(value) : `Run ${value.id} of ${value.pipeline} is ${value.status}.`);
  return EXIT.ok;
}
