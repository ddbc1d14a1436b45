import { digest } from "../../base/digest.ts";
import { runKey } from "../keys.ts";
import { Repository } from "../repository.ts";

const PREFIX = "SENSITIVE#";

/** The outputs of sensitive steps, each once, among the rows of the run at the top. */
export class SensitiveOutputs extends Repository {
  async add(run: string, text: string): Promise<void> {
    await this.table.put({ ...runKey(run, PREFIX + digest(text, 32)), text });
  }

  async of(run: string | undefined): Promise<string[]> {
    const rows = run === undefined ? [] : await this.table.query<{ text: string }>(runKey(run).pk, PREFIX);
    return rows.map(({ text }) => text);
  }
}
