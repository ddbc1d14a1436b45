import type { Pipeline } from "../../core/definition/pipeline.ts";
import { cadenceIn, cadenceOf, Timetable } from "../../core/definition/timetable.ts";
import type { Services } from "../services.ts";

/** For a run that no tick started. The schedule in force counts; a trial, or a pipeline with none, has only its own. */
export async function previousTickOf(
  { store }: Services,
  pipeline: Pipeline,
  logicalTime: number,
  isTrial = false,
): Promise<number | null> {
  const live = isTrial ? undefined : await store.schedules.find(pipeline.name);
  const cadence = live ? cadenceIn(live) : cadenceOf(pipeline);
  return (cadence && (await Timetable.of(cadence)).before(logicalTime)) ?? null;
}
