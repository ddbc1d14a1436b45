import { readDocument } from "../../../../records/files/json/reader.ts";
import { finishRead } from "../../../../records/files/read-file.ts";
import type { Read } from "../../../../records/files/text-table.ts";
import type { Field } from "../../../../records/schema.ts";
import type { Work } from "../../work.ts";
import type { InputPort } from "./node.ts";

export async function readInput({ session }: Work, { field }: InputPort, fields?: Field[]): Promise<Read> {
  const path = field === undefined ? [] : session.text(field).split(".");
  return finishRead(session, await readDocument(session, "The input", session.request.input, path, { fields }), {
    fields,
  });
}
