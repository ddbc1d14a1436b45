import { API } from "../../api/contract/api.ts";
import { writeOutput } from "../output-file.ts";
import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { connectToRead } from "./api/connect.ts";
import type { ReadOptions } from "./api/connect.ts";

export interface SaveTestOptions extends ReadOptions {
  out?: string;
}

export async function saveTest(id: string, options: SaveTestOptions): Promise<ExitStatus> {
  const { out, json } = options;
  const { value: yaml } = await (await connectToRead(options)).call(API.getRunAsTest, { id });
  if (out) await writeOutput(out, yaml, "wx");
  if (json) printJson(out ? { file: out } : { yaml });
  else say(out ? `Saved. Run it with: stepyard test ${out}` : yaml.trimEnd());
  return EXIT.ok;
}
