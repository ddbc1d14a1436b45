import pLimit from "p-limit";
import { LIMITS } from "../../base/limits.ts";
import { documentTooLarge } from "../../job-kit/documents.ts";
import { loadText, sizeOf } from "../../store/texts.ts";
import type { StoredText } from "../../store/texts.ts";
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
    const limit = pLimit(AT_ONCE);
    // After a failure the rest are not read.
    return limit.map(this.outputs, (output) => loadText(services, output)).finally(() => limit.clearQueue());
  }
}
