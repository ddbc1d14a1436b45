import { quote } from "../../base/problems.ts";
import type { AwaitedRun } from "../../core/definition/job-spec.ts";
import { timeIn } from "../../core/definition/params/macro.ts";
import { NOT_YET } from "../../job-kit/failure.ts";
import type { JobResult } from "../../job-kit/request.ts";
import type { Run } from "../run.ts";
import type { Services } from "../services.ts";

/** A run has been closed. If it ended well, sensors can find it from now on. */
export async function noteSuccess({ store }: Services, { row }: Run): Promise<void> {
  if (row.status === "OK" && row.verdict !== "KO" && !row.parent && !row.trial) await store.runs.noteSuccess(row);
}

/** One look for the other pipeline's run in the period of this run's logical time. */
export async function lookForRun({ store }: Services, { row }: Run, { pipeline, per }: AwaitedRun): Promise<JobResult> {
  const other = await store.pipelines.find(pipeline);
  // The same words for both, so that no one learns the names in another island.
  if (other?.island !== row.island) {
    const message = `The island ${row.island} has no pipeline ${quote(pipeline)}. Publish it first or, in a test, mock the sensor.`;
    return { error: { name: "UnknownPipeline", message } };
  }
  const time = timeIn(row.timezone, row.logicalTime);
  const start = time.startOf(per);
  const found = await store.runs.latestSuccess(other.id, start.toMillis(), time.endOf(per).toMillis() + 1);
  if (!found) {
    const message = `No run for the ${per} that begins at ${start.toISO({ suppressMilliseconds: true })} has ended well.`;
    return { error: { name: NOT_YET, message } };
  }
  const logicalTime = new Date(found.logicalTime).toISOString();
  return { output: JSON.stringify({ run: found.id, pipeline, status: "OK", verdict: found.verdict, logicalTime }) };
}
