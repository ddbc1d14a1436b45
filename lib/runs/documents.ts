import type { Key } from "../aws/table.ts";
import { loadText, sizeOf } from "../catalog/stored-text.ts";
import type { StoredText } from "../catalog/stored-text.ts";
import { LIMITS } from "../definition/limits.ts";
import { allParts } from "../flow/documents.ts";
import type { Origin, Origins } from "../flow/documents.ts";
import type { StepState } from "../flow/flow.ts";
import { documentTooLarge } from "../jobs/output.ts";
import type { Services } from "../services.ts";
import { runKey } from "./run-item.ts";
import type { Run, RunItem } from "./run-item.ts";
import { unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";

export interface InputItem extends Key {
  output: StoredText;
}

/** Kept apart from the run's item, which is rewritten each time that a job ends. */
export function inputKey({ id, request }: Pick<RunItem, "id" | "request">): Key {
  return runKey(id, `INPUT#${request}`);
}

function itemKey(run: Run, origin: Extract<Origin, { from: "run" | "job" }>): Key {
  return origin.from === "run" ? inputKey(run.item) : unitKey(run, origin);
}

/** Undefined until the run has ended, and if it was cut short or its `output` expression gave no value. */
export function runOutputOf(
  { item, pipeline }: Run,
  states: readonly StepState[],
  origins: Origins,
): Origin | undefined {
  if (item.endedAt === undefined || item.status === "SKIPPED" || states.some(({ status }) => status === "CANCELLED"))
    return undefined;
  return pipeline.output ? item.output && { from: "result" } : origins.ofLastSteps();
}

/** Turns origins into JSON text. It joins texts and parses none, and knows a size before it loads anything. */
export class Documents {
  private readonly items: Map<string, Pick<UnitItem, "output" | "error">>;
  private readonly sizes = new Map<Origin, number>();
  private readonly texts = new Map<Origin, Promise<string>>();

  private constructor(
    private readonly services: Services,
    private readonly run: Run,
    items: readonly (UnitItem | InputItem)[],
  ) {
    this.items = new Map(items.map((item) => [item.sk, item]));
  }

  /** Reads the items that the origins need, but for those that the caller has. */
  static async of(
    services: Services,
    run: Run,
    origins: readonly Origin[],
    known: readonly UnitItem[] = [],
  ): Promise<Documents> {
    const have = new Set(known.map(({ sk }) => sk));
    const keys = allParts(origins)
      .flatMap((origin) => (origin.from === "run" || origin.from === "job" ? [itemKey(run, origin)] : []))
      .filter(({ sk }) => !have.has(sk));
    return new Documents(services, run, [...known, ...(await services.aws.table.getMany<UnitItem | InputItem>(keys))]);
  }

  size(origin: Origin): number {
    let size = this.sizes.get(origin);
    if (size === undefined) {
      size = origin.from === "parts" ? 2 : sizeOf(this.stored(origin));
      if (origin.from === "parts") for (const [name, part] of origin.parts) size += name.length + 4 + this.size(part);
      this.sizes.set(origin, size);
    }
    return size;
  }

  /** Throws a JobFailure, which calls the document `what`, if it is too large. */
  async text(origin: Origin, what: string): Promise<string> {
    if (this.size(origin) > LIMITS.joinedBytes) throw documentTooLarge(what, LIMITS.joinedBytes);
    return this.render(origin);
  }

  private render(origin: Origin): Promise<string> {
    let text = this.texts.get(origin);
    if (!text) {
      text = origin.from === "parts" ? this.join(origin.parts) : loadText(this.services, this.stored(origin));
      this.texts.set(origin, text);
    }
    return text;
  }

  private async join(parts: ReadonlyMap<string, Origin>): Promise<string> {
    const members = await Promise.all(
      [...parts].map(async ([name, part]) => `${JSON.stringify(name)}:${await this.render(part)}`),
    );
    return `{${members.join(",")}}`;
  }

  private stored(origin: Exclude<Origin, { from: "parts" }>): StoredText {
    if (origin.from === "value") return { text: JSON.stringify(origin.value) };
    if (origin.from === "result") return this.run.item.output as StoredText;
    const { sk } = itemKey(this.run, origin);
    const { output, error } = this.items.get(sk) ?? {};
    if (output) return output;
    if (!error) throw new Error(`The run ${this.run.item.id} has no document ${sk}.`);
    return { text: JSON.stringify({ error }) };
  }
}
