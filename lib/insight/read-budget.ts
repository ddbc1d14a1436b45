import { refuse } from "../base/problems.ts";
import type { Services } from "../runs/services.ts";

/** API Gateway waits 29 seconds for a reply. */
const MOST_SECONDS = 20;
export const MOST_READS = 25_000;

/** Bounds what one request reads of runs. */
export class ReadBudget {
  private left = MOST_READS;
  private readonly deadline: number;

  constructor(private readonly services: Services) {
    this.deadline = services.clock.now() + 1000 * MOST_SECONDS;
  }

  get isSpent(): boolean {
    return this.left < 0 || this.services.clock.now() > this.deadline;
  }

  /** Throws InvalidInput once it is spent. */
  spend(): void {
    this.left--;
    if (!this.isSpent) return;
    const message = `The run is too large: one request reads ${MOST_READS} steps, items and turns at most, for ${MOST_SECONDS} seconds at most.`;
    refuse([{ code: "run-too-large", path: [], message, remedy: "Use a smaller run, or one of its child runs." }]);
  }

  async *through<T>(items: AsyncIterable<T>): AsyncGenerator<T> {
    for await (const item of items) {
      this.spend();
      yield item;
    }
  }
}
