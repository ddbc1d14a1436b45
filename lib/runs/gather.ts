import { loadText, sizeOf } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { LIMITS } from "../definition/limits.ts";
import { documentTooLarge } from "../jobs/output.ts";
import type { Services } from "../services.ts";

const AT_ONCE = 25;

/** Collects the outputs of many units, and holds on to none once they are too large together. */
export class Gatherer {
  private outputs: StoredText[] = [];
  private bytes = 0;

  add(output: StoredText): void {
    this.bytes += sizeOf(output) + 1;
    if (this.bytes <= LIMITS.joinedBytes) this.outputs.push(output);
    else this.outputs = [];
  }

  /** Throws a JobFailure, which calls them `what`, if they are too large. */
  async texts(services: Services, what: string): Promise<string[]> {
    if (this.bytes > LIMITS.joinedBytes) throw documentTooLarge(what, LIMITS.joinedBytes);
    const texts: string[] = [];
    for (let i = 0; i < this.outputs.length; i += AT_ONCE) {
      texts.push(
        ...(await Promise.all(this.outputs.slice(i, i + AT_ONCE).map((output) => loadText(services, output)))),
      );
    }
    return texts;
  }
}
