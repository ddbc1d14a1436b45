import { formatDuration } from "../../base/duration.ts";
import type { Warning } from "../../base/problems.ts";
import { isVerdict } from "../definition/outcomes.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { isRecord } from "../definition/shape.ts";
import type { PastRun } from "./expectation.ts";

/** A third of what a function allows, and that includes the container's start. */
const SHORT_SECONDS = 300;

/** One run may have had little to do. */
const LEAST_RUNS = 3;

/** The scripts that take a container though they have always been quick. One that names its `runner` has chosen. */
export function shortScripts({ steps }: Pipeline, past: readonly PastRun[]): Warning[] {
  return steps.flatMap(({ id, job, with: settings, enabled }) => {
    if (!enabled || !job?.offersFunction || (isRecord(settings) && settings.runner !== undefined)) return [];
    const ran = past.flatMap((run) => run.steps.get(id) ?? []).filter(({ status }) => isVerdict(status));
    const longest = Math.ceil(Math.max(1, ...ran.map(({ startedAt = 0, endedAt = 0 }) => endedAt - startedAt)) / 1000);
    if (ran.length < LEAST_RUNS || longest > SHORT_SECONDS) return [];
    return {
      code: "short-script",
      step: id,
      message: `"${id}" took at most ${formatDuration(longest)} in its last ${ran.length} runs, and waits for a container each time on AWS.`,
      remedy: "Set `runner: function` in its `with` to start it sooner, or `runner: container` to keep it there.",
    };
  });
}
