import { journalPrefix } from "../aws/names.ts";
import { executeJob, passTimeout } from "../jobs/execute.ts";
import { JobFailure, onlyJobFailure } from "../jobs/job.ts";
import type { JobRequest, JobResult } from "../jobs/job.ts";
import { jobTypeNamed } from "../jobs/registry.ts";
import { startContainer } from "../jobs/runner.ts";
import { serviceExecutionArn, startService } from "../jobs/service-runner.ts";
import { callWorker } from "../jobs/worker.ts";
import type { Mock, Services } from "../services.ts";
import { storedAnswer } from "./answers.ts";
import { startChild } from "./children.ts";
import { startItems } from "./items.ts";
import { storeLog } from "./logs.ts";
import { callOf } from "./mock-call.ts";
import { startPart } from "./parts.ts";
import type { Prepared } from "./prepare.ts";
import { isOpen, latestEnd, loadRun } from "./run-item.ts";
import type { Run } from "./run-item.ts";
import { originOf } from "./step-view.ts";
import { stopAttempt, stopKeyOf } from "./stop.ts";
import { unitKey } from "./unit-item.ts";
import type { UnitItem } from "./unit-item.ts";
import { nameOf, pathOf, spanOf } from "./unit.ts";
import type { Unit } from "./unit.ts";
import { venueOf } from "./venue.ts";

export interface AttemptCall {
  /** The execution that calls. */
  execution: string;
  retry: number;
  /** With a token, the result goes to the token and the call may return before it. */
  token?: string;
  partSize?: number;
}

/** An attempt that has been claimed. */
export interface Attempt {
  run: Run;
  unit: Unit;
  call: AttemptCall;
  item: UnitItem;
  prepared: Prepared | JobFailure;
}

function mockOf({ mockFor }: Services, run: Run, unit: Unit): Mock | undefined {
  return spanOf(unit) ? undefined : mockFor?.(run.pipeline, unit.step);
}

function secondsOf(services: Services, run: Run, unit: Unit): number | undefined {
  const seconds = Math.min(unit.step.timeout ?? Infinity, venueOf(services, run, unit).mostSeconds ?? Infinity);
  return seconds < Infinity ? seconds : undefined;
}

/** When an attempt that begins now is over. Only its step's own timeout limits a mock. */
export function deadlineOf(services: Services, run: Run, unit: Unit): number | undefined {
  const seconds = spanOf(unit)
    ? undefined
    : mockOf(services, run, unit)
      ? unit.step.timeout
      : secondsOf(services, run, unit);
  return seconds && services.clock.now() + seconds * 1000;
}

function requestOf(
  services: Services,
  { run, unit, item }: Attempt,
  { input, own, variables = "{}", firstTry }: Prepared,
): JobRequest {
  // Passing a wait's input on takes no time to speak of.
  const seconds = secondsOf(services, run, unit) ?? 60;
  const { type, runsIn } = jobTypeNamed(unit.step.job?.type);
  // A rerun that takes up the same work shares the journal of the run that first tried it.
  const key = `${journalPrefix(run.item.island)}${firstTry ?? run.item.id}/${pathOf(nameOf(unit))}`;
  return {
    type,
    ...originOf(run, unit.step),
    stopKey: stopKeyOf(run, unit, item),
    journal: runsIn === "data" ? { key, isRetry: firstTry !== undefined || (item.attempts ?? 0) > 1 } : undefined,
    with: unit.step.with,
    input,
    variables,
    params: { ...run.item.params, ...own },
    secrets: unit.step.secrets,
    seconds,
    deadline: Math.min(item.deadline ?? services.clock.now() + seconds * 1000, latestEnd(run) ?? Infinity),
  };
}

/** Runs the job where its type belongs. Gives nothing if the result will come later, or never. */
export async function perform(services: Services, attempt: Attempt): Promise<JobResult | undefined> {
  const { run, unit, item, prepared } = attempt;
  if (prepared instanceof JobFailure) return { error: prepared };
  const mock = mockOf(services, run, unit);
  if (mock) return mock(callOf(services, attempt));
  if (item.token && venueOf(services, run, unit).form !== "call") return startElsewhere(services, attempt);

  const request = requestOf(services, attempt, prepared);
  const { runsIn } = jobTypeNamed(request.type);
  const result = await (runsIn === "worker" || runsIn === "data"
    ? callWorker(services, request, run.item.id)
    : executeJob(services, request));
  await passTimeout(services, request, result);
  return result;
}

/** Starts the work of an attempt that has a token. It is safe to repeat, and gives a result if there is one at once. */
export async function startElsewhere(services: Services, attempt: Attempt): Promise<JobResult | undefined> {
  const { run, unit, item, prepared } = attempt;
  if (prepared instanceof JobFailure) return { error: prepared };
  if (mockOf(services, run, unit)) return undefined;
  if (unit.step.job?.awaitsAnswer && !spanOf(unit)) return storedAnswer(services, run, unit);
  const started = await start(services, attempt, prepared).catch(onlyJobFailure);
  if (started instanceof JobFailure) return { error: started };
  if (started === "no items") return { output: "[]", verdict: "OK" };

  // Whoever ends a unit or a run writes that, and then stops what is noted. This notes, and then looks for an end.
  const after = await services.aws.table.set<UnitItem>(
    unitKey(run, unit),
    { ...nameOf(unit), ...started },
    { unlessSet: true, when: "#attempts = :n", values: { n: item.attempts } },
  );
  const isWanted =
    after && after.outcome !== "ERROR" && after.outcome !== "CANCELLED" && isOpen(await loadRun(services, run.item.id));
  if (!isWanted) await stopAttempt(services, run, unit, { ...item, ...after, ...started, attempts: item.attempts });
  return undefined;
}

/** Gives what must be noted of the work that it started. */
async function start(
  services: Services,
  attempt: Attempt,
  prepared: Prepared,
): Promise<Partial<UnitItem> | "no items"> {
  const { run, unit, call, item } = attempt;
  const span = spanOf(unit);
  if (span) {
    const count = span === "items" ? await startItems(services, run, unit.step, prepared.items ?? []) : undefined;
    if (count === 0) return "no items";
    await startPart(services, run, unit, {
      from: span === "items" ? 0 : 1,
      size: call.partSize as number,
      count,
      startedBy: call.execution,
    });
    return {};
  }
  if (unit.step.job?.runsChild) return startChild(services, attempt, prepared);
  // A wait that outlasts its timeout has a token too, which the machine lets expire.
  if (item.build || item.service || unit.step.job?.delay) return {};
  const ticket = { island: run.item.island, run: run.item.id, ...nameOf(unit), attempt: item.attempts as number };
  const request = requestOf(services, attempt, prepared);
  const { form, stopsItself } = venueOf(services, run, unit);
  if (form !== "service") return { build: await startContainer(services, ticket, request) };
  const execution = serviceExecutionArn(services, ticket);
  // Until the job ends, or if it is stopped, this is the way to it.
  if (!item.logs?.has(ticket.attempt))
    await storeLog(services, run, unit, ticket.attempt, `The execution: ${execution}\n`);
  await startService(services, ticket, request);
  return { service: { execution, stopsItself } };
}
