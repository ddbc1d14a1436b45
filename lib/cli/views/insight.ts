import { oneLine } from "../../base/problems.ts";
import type { Branch, PipelineCoverage } from "../../core/flow/branches.ts";
import type { Link } from "../../core/messages/explanation.ts";
import type { Replays } from "../../core/messages/replays.ts";
import { plural } from "../terminal.ts";
import { formatElapsed, table } from "./report.ts";

/** Of a long row of links that only pass one status on, this many are shown at each end. */
const ENDS_SHOWN = 2;

const inset = (rows: string[][]): string[] => table(rows).map((line) => `  ${line}`);

function branchRow({ step, outcomes, when, to }: Branch): string[] {
  if (!outcomes) return [step, `runs when ${when}`];
  return [`${step}.${outcomes.join("|")}`, to.length > 0 ? `leads to ${to.join(", ")}` : "ends there"];
}

export function formatCoverage(pipelines: readonly PipelineCoverage[]): string {
  const lines = pipelines.flatMap(({ pipeline, branches, untaken }) => [
    branches === 0
      ? `${pipeline} has no branches.`
      : `${pipeline}: ${branches - untaken.length} of ${branches} branches taken.${untaken.length > 0 ? " No case takes:" : ""}`,
    ...inset(untaken.map(branchRow)),
  ]);
  return lines.join("\n");
}

function replayLines(replay: Replays["runs"][number]): string[] {
  const { run, startedAt, before, after, differs, assumed, steps, refused } = replay;
  const [was, now] = [before, after].map(({ status, seconds }) => `${status} in ${formatElapsed(1000 * seconds)}`);
  if (refused) return [`${run}  ${startedAt}  ${was} → not started`, `  ${oneLine(refused, 1000)}`];
  const rows = steps.map((step) => [
    step.step,
    step.before === step.after ? `still ${step.after}` : `${step.before ?? "(new)"} → ${step.after ?? "(removed)"}`,
    step.assumed
      ? `Assumed: ${step.assumed}`
      : step.reason + (step.dependsOn ? ` (depends on what is assumed of ${step.dependsOn.join(", ")})` : ""),
  ]);
  const change = differs ? `${was} → ${now}` : `${was}, no difference`;
  return [`${run}  ${startedAt}  ${change}${assumed ? " (with assumptions)" : ""}`, ...inset(rows)];
}

export function formatReplays({ pipeline, runs, truncated }: Replays): string {
  if (runs.length === 0) return `${pipeline} has no ended run to replay.`;
  const unsure = runs.filter(({ differs, assumed }) => assumed && !differs).length;
  const caveat = unsure > 0 ? ` For ${plural(unsure, "other")}, "no difference" rests on assumptions.` : "";
  return [
    ...runs.flatMap(replayLines),
    ...(truncated ? ["Older runs were left out: they are too much for one request."] : []),
    `\n${runs.filter(({ differs }) => differs).length} of ${plural(runs.length, "run")} would have gone differently.${caveat}`,
  ].join("\n");
}

export function formatChain(chain: readonly Link[]): string {
  const isHidden = chain.map(({ run, status }, i) => {
    const around = chain.slice(Math.max(0, i - ENDS_SHOWN), i + ENDS_SHOWN + 1);
    return around.length > 2 * ENDS_SHOWN && around.every((other) => other.run === run && other.status === status);
  });
  const lines = chain.flatMap(({ run, step, status, reason, error }, i) => {
    if (isHidden[i])
      return isHidden[i - 1] ? [] : [`  ... ${plural(isHidden.indexOf(false, i) - i, "more step")}, ${status} too`];
    const more = error && !reason.includes(error.message) ? `: ${error.message}` : "";
    return [
      ...(run === chain[i - 1]?.run ? [] : [`In the run ${run}:`]),
      `  ${step}  ${status}  ${oneLine(reason + more, 1000)}`,
    ];
  });
  return [...lines, ...(chain.length > 1 ? [`The first cause is ${chain.at(-1)?.step}.`] : [])].join("\n");
}
