import { API } from "../../api/contract/api.ts";
import { quote } from "../../base/problems.ts";
import { inputText } from "../../core/messages/start.ts";
import { requestOf } from "../start-options.ts";
import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { connect } from "./api/connect.ts";
import type { RemoteOptions } from "./api/connect.ts";
import { badInput } from "./api/failures.ts";
import { inputOf } from "./launch.ts";

export interface AnswerOptions extends RemoteOptions {
  comment?: string;
  input?: string;
  item?: string;
}

export async function answer(id: string, step: string, outcome: string, options: AnswerOptions): Promise<ExitStatus> {
  const { comment, item } = options;
  if (item !== undefined && !/^\d{1,9}$/.test(item))
    throw badInput("invalid-value", `${quote(item)} is not an item's position.`, "Give --item a whole number, from 0.");
  const { input } = await requestOf(options);
  const data = input === undefined ? undefined : inputOf(input);
  const json = inputText({ outcome, comment, data, item: item === undefined ? undefined : Number(item) });
  const { value } = await (await connect(options)).call(API.answerStep, { id, step, json, isRepeatable: true });
  if (options.json) printJson(value);
  else say(`Answered ${step} with ${outcome}. Run ${value.id} of ${value.pipeline} is ${value.status}.`);
  return EXIT.ok;
}
