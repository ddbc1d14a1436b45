import type { Step } from "../core/definition/pipeline.ts";
import { Causes } from "../core/flow/causes.ts";
import { LOCAL } from "../environment/config.ts";
import { consoleUrl } from "../environment/names.ts";
import { explain } from "../insight/explain.ts";
import { readLog } from "../runs/attempts/logs.ts";
import { sensitiveIn } from "../runs/documents/sensitive.ts";
import { findRun, loadRun, statesOf } from "../runs/run.ts";
import type { Run } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";
import { valuesOf } from "../runs/step-values.ts";
import { findUnit, unitsInside } from "../runs/unit.ts";
import type { Notice } from "../store/notices.ts";
import type { UnitRow } from "../store/runs/unit-row.ts";

const LOG_LINES = 15;

export interface Details {
  message: string;
  step?: string;
  cause?: string;
  log?: string;
  link?: string;
}

function subjectOf(run: Run, { kind, step }: Notice): Step | undefined {
  const { pipeline } = run;
  const states = statesOf(run);
  if (step) return pipeline.byId.get(step);
  if (kind === "ko") return pipeline.sorted.find(({ index }) => states[index]?.status === "KO");
  const hasBegun = states.some(({ startedAt }) => startedAt !== undefined);
  return kind === "recovered" || !hasBegun ? undefined : new Causes(pipeline, states).culprit();
}

/** Of a step with items, the first that has the step's status. */
async function unitFor(services: Services, run: Run, step: Step): Promise<UnitRow | undefined> {
  const whole = await findUnit(services, run, { step });
  if (step.forEach)
    for await (const row of unitsInside(services, run, { step })) if (row.status === whole?.status) return row;
  return whole;
}

async function causeOf(services: Services, top: Run, subject: Step, { kind }: Notice): Promise<Partial<Details>> {
  const chain = kind === "approval" ? [] : (await explain(services, top, subject)).chain;
  // Past a verdict, the chain tells why the step ran.
  const links = kind === "ko" ? chain.filter(({ status }) => status === "KO") : chain;
  let [run, step, isSensitive] = [top, subject, subject.sensitive];
  for (const link of links) {
    if (link.run !== run.row.id) run = await loadRun(services, link.run);
    step = run.pipeline.byId.get(link.step) as Step;
    isSensitive ||= step.sensitive;
  }
  if (isSensitive) return { step: subject.id, cause: "The step is sensitive, so nothing of it is shown." };
  const [hidden, unit] = await Promise.all([sensitiveIn(services, run), unitFor(services, run, step)]);
  const last = links.at(-1);
  const where = `${run === top ? "" : `${run.row.pipeline}/`}${step.id}`;
  const cause = last ? `${where}: ${last.error?.message ?? last.reason}` : valuesOf(run, step, unit).message;
  // Redacted before it is cut, since a cut value would not be found.
  const log = hidden.inText(unit ? await readLog(services, run, unit) : "").trimEnd();
  return {
    step: subject.id,
    cause: cause && hidden.inText(cause),
    log: log.split("\n").slice(-LOG_LINES).join("\n") || undefined,
  };
}

function linkTo({ consoleUrl: hosted, site }: Services, { row }: Run): string | undefined {
  const base = hosted?.();
  if (base) return `${base}#/runs/${encodeURIComponent(row.id)}`;
  return site.environment === LOCAL ? undefined : consoleUrl(site.region, row.executionArn);
}

async function readDetails(services: Services, notice: Notice): Promise<Details> {
  const run = notice.run ? await findRun(services, notice.run) : undefined;
  if (!run) return { message: notice.message };
  const subject = subjectOf(run, notice);
  const found = subject && (await causeOf(services, run, subject, notice).catch(() => ({ step: subject.id })));
  return { message: (await sensitiveIn(services, run)).inText(notice.message), link: linkTo(services, run), ...found };
}

/** A run that is gone or cannot be read is still told of, or it would keep every later notice from its channels. */
export function detailsOf(services: Services, notice: Notice): Promise<Details> {
  return readDetails(services, notice).catch((error: Error) => {
    console.error(`The run ${notice.run} could not be read for a notification. ${error.message}`);
    // The notice's own message has not been searched for sensitive values.
    return { message: "Its details could not be read.", step: notice.step };
  });
}
