import { InvalidInput } from "../base/problems.ts";
import type { Finder } from "../catalog/examine.ts";
import { childOf } from "../core/definition/children.ts";
import type { Pipeline } from "../core/definition/pipeline.ts";
import { replay } from "../core/flow/replay.ts";
import type { Replays } from "../core/messages/replays.ts";
import type { Services } from "../runs/services.ts";
import { ReadBudget } from "./read-budget.ts";
import { endedRuns, recordOf } from "./recorded.ts";
import { replayStart } from "./replayed-start.ts";

/** With one more run, and escaped twice, a reply stays under Lambda's 6 MB. */
const MOST_CHARACTERS = 2_000_000;

export async function replayRuns(services: Services, draft: Pipeline, last: number, find: Finder): Promise<Replays> {
  const budget = new ReadBudget(services);
  const pins = new Map<string, number | undefined>();
  for (const reference of draft.steps.flatMap((step) => childOf(step)?.pipeline ?? []))
    if (!pins.has(reference.text)) pins.set(reference.text, (await find.child(reference))?.version);

  const runs: Replays["runs"] = [];
  let room = MOST_CHARACTERS;
  for await (const run of endedRuns(services, draft.name, last)) {
    const record = await recordOf(services, run, budget).catch((error) => {
      if (!(error instanceof InvalidInput) || runs.length === 0) throw error;
    });
    if (!record || room < 0) return { pipeline: draft.name, runs, truncated: true };
    const moved = run.pipeline.steps.filter((step) => {
      const pin = pins.get(childOf(step)?.pipeline.text ?? "");
      return pin !== undefined && pin !== run.version.children[step.index];
    });
    const { id, version, startedAt } = run.row;
    const { refused, changes } = replayStart(draft, run, services.variables);
    for (const step of moved) changes.set(step.id, "its child has another version");
    const result = { ...replay(draft, { ...record, changes }), ...(refused && { refused, differs: true }) };
    runs.push({ run: id, version, startedAt: new Date(startedAt).toISOString(), ...result });
    room -= JSON.stringify(result).length;
  }
  return { pipeline: draft.name, runs, truncated: false };
}
