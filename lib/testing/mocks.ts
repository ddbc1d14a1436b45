import type { Clock } from "../base/clock.ts";
import { quote, suggest } from "../base/problems.ts";
import type { Finding } from "../base/problems.ts";
import type { Pipeline, Step } from "../core/definition/pipeline.ts";
import { isRecord } from "../core/definition/shape.ts";
import { timeoutError } from "../job-kit/failure.ts";
import type { JobResult } from "../job-kit/request.ts";
import type { Mock, MockedCall } from "../local/mock-executor.ts";
import type { MockCall } from "./case-file.ts";

interface Call {
  key: string;
  items: readonly [number, number];
  position?: number;
}

interface MockList {
  byPath: Map<string, MockCall>;
  inOrder: MockCall[];
}

function listOf(calls: readonly MockCall[]): MockList {
  return {
    byPath: new Map(calls.flatMap((call) => (call.for === undefined ? [] : [[call.for, call]]))),
    inOrder: calls.filter((call) => call.for === undefined),
  };
}

/** The mock for this path, or for the longest start of it. */
function nearest(byPath: MockList["byPath"], path: string): MockCall | undefined {
  const parts = path.split("/");
  return parts.map((_, i) => byPath.get(parts.slice(0, i + 1).join("/"))).findLast(Boolean);
}

/** The mocks of one case. */
export class Mocks {
  private readonly lists: Map<string, MockList>;
  /** How often each has been called, by its key. */
  readonly calls = new Map<string, number>();
  private root?: string;
  private arrived: Call[] = [];

  constructor(
    written: Record<string, MockCall[]>,
    private readonly clock: Clock,
  ) {
    this.lists = new Map(Object.entries(written).map(([key, calls]) => [key, listOf(calls)]));
  }

  /** Finds the mocks that stand for no job. A misspelt one would let the real job run. */
  bind(root: Pipeline, all: readonly Pipeline[]): Finding[] {
    this.root = root.name;
    const keys = all.flatMap((pipeline) =>
      pipeline.steps.filter(({ job }) => job).map((step) => this.keyOf(pipeline, step)),
    );
    return [...this.lists.keys()]
      .filter((key) => !keys.includes(key))
      .map((key) => ({
        code: "unknown-mock",
        path: ["mocks", key],
        message: `There is no job ${quote(key)} to mock.`,
        remedy: suggest(key, keys),
      }));
  }

  readonly mockFor = (pipeline: Pipeline, step: Step): Mock | undefined => {
    const key = this.keyOf(pipeline, step);
    const list = this.lists.get(key);
    if (!list) return undefined;
    return async ({ deadline = Infinity, items, path }: MockedCall) => {
      const { byPath, inOrder } = list;
      const addressed = byPath.size > 0 ? nearest(byPath, await path()) : undefined;
      const call =
        addressed ?? inOrder[Math.min(await this.positionOf(key, items, inOrder.length), inOrder.length - 1)] ?? {};
      const end = this.clock.now() + Math.round((call.seconds ?? 0) * 1000);
      await this.clock.sleepUntil(Math.min(end, deadline));
      return end >= deadline ? { error: timeoutError(step.timeout ?? 0) } : resultOf(step, call);
    };
  };

  /** Calls that come in the same moment take their mocks in the order of their items, however they raced here. */
  private async positionOf(key: string, items: Call["items"], length: number): Promise<number> {
    const call: Call = { key, items };
    this.arrived.push(call);
    if (length > 1) await this.clock.sleepUntil(this.clock.now());
    for (const each of this.arrived
      .filter((other) => other.key === key)
      .sort(({ items: a }, { items: b }) => a[0] - b[0] || a[1] - b[1])) {
      each.position = this.calls.get(key) ?? 0;
      this.calls.set(key, each.position + 1);
    }
    this.arrived = this.arrived.filter((other) => other.key !== key);
    return call.position as number;
  }

  private keyOf({ name }: Pipeline, { id }: Step): string {
    return name === this.root ? id : `${name}/${id}`;
  }
}

/** A check's output holds its verdict, as a real one's would. */
function resultOf({ kind }: Step, { outcome, output = {} }: MockCall): JobResult {
  if (outcome === "ERROR") {
    const { name, message } = isRecord(output) && isRecord(output.error) ? output.error : {};
    return {
      error: {
        name: typeof name === "string" ? name : "MockError",
        message: typeof message === "string" ? message : "The mock gave ERROR.",
      },
    };
  }
  if (kind === "processing" || !isRecord(output)) return { output: JSON.stringify(output), verdict: outcome ?? "OK" };
  const verdict = outcome ?? (typeof output.outcome === "string" ? output.outcome : "OK");
  return { output: JSON.stringify({ ...output, outcome: verdict }), verdict };
}
