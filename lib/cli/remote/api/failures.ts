import { InvalidInput } from "../../../base/problems.ts";

/** The API could not be reached, or did not answer as it should. Nothing was wrong with the input. */
export class CallFailed extends Error {
  override readonly name = "CallFailed";
}

export function badInput(code: string, message: string, remedy: string): InvalidInput {
  return new InvalidInput([{ code, path: "", message, remedy }]);
}
