import { formatDuration } from "../../base/duration.ts";
import { quote } from "../../base/problems.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { askedAmong, samplesOf, withMembers } from "../../records/files/samples.ts";
import type { Read } from "../../records/files/text-table.ts";
import { checkQuery } from "../../records/lineage/lineage.ts";
import { enclosed, visible } from "../../records/records.ts";
import type { Records } from "../../records/records.ts";
import { withoutData } from "../../records/safe-log.ts";
import type { Source } from "../../records/schema.ts";
import { withSession } from "../../records/session.ts";
import type { Session } from "../../records/session.ts";
import { settled } from "../../records/setting-schema.ts";
import { readRecordFile } from "../../records/sources/read-files.ts";
import { readRecords } from "../../records/transfer/transfer.ts";
import { failureOf } from "./conditions.ts";
import type { Subject } from "./conditions.ts";
import { scan } from "./scan.ts";
import type { Measure, PreparedCheck } from "./scan.ts";
import { COUNT } from "./schema.ts";
import type { Check, CheckOf, Quality } from "./schema.ts";
import { shownOf } from "./shown.ts";
import { judgeOf, worstOf } from "./thresholds.ts";
import type { Judge, Verdict } from "./thresholds.ts";

const NO_TIME = "it holds no time like 2026-03-01 14:30. Give any other form as a `format` in the source's `fields`";

interface Preparation extends PreparedCheck {
  name: string;
  /** For messages. */
  where: string;
  judge: Judge;
}

interface Finding {
  outcome: Verdict;
  failed: number;
  failing?: Records;
  /** Of a freshness check. */
  newest?: string | null;
  ageSeconds?: number | null;
}

export async function runQuality(request: JobRequest<Quality>, tools: JobTools): Promise<string> {
  const { from, samples, sampleColumns } = request.with;
  const quiet = { ...tools, log: withoutData(tools.log) };
  const { output, lines } = await withSession(request, quiet, [from], async (session) => {
    const subject = { session, source: from, ...(await read(session, from)) };
    const isAsked = askedAmong(subject.records.columns, sampleColumns);
    const unread = subject.rejects ? await session.engine.count(subject.rejects) : 0;
    const checks = [...request.with.checks];
    if (unread > 0 && !checks.some(({ type }) => type === "wellFormed")) checks.push({ type: "wellFormed" });
    const preparedChecks: Preparation[] = [];
    for (const check of checks) preparedChecks.push(await preparationOf(subject, check));
    const { rows, measures } = await scan(subject, preparedChecks, samples);

    const results = [];
    for (const [i, each] of preparedChecks.entries()) {
      const { failing, ...found } = await findingOf(subject, each, measures[i] as Measure, rows, unread);
      const most = Math.min(samples, found.failed);
      const sample = failing &&
        most > 0 && { ...failing, fields: await shownOf(subject, each.check, failing, isAsked) };
      const shown = sample ? await samplesOf(session.engine, sample, most, preparedChecks.length) : "[]";
      const result = { name: each.name, type: each.check.type, ...found };
      results.push({ ...result, json: withMembers(result, { samples: shown }) });
    }
    const outcome = worstOf(results.map((result) => result.outcome));
    return {
      output: withMembers({ outcome, rows }, { checks: `[${results.map(({ json }) => json).join(",")}]` }),
      lines: [`Rows: ${rows}`, ...results.map((result) => `${result.outcome}  ${result.name}: ${inWords(result)}`)],
    };
  });
  tools.log(`${lines.join("\n")}\n`);
  return output;
}

function inWords({ failed, ageSeconds }: Finding): string {
  if (ageSeconds === undefined) return `${failed} failed`;
  return ageSeconds === null ? NO_TIME : `${formatDuration(Math.max(ageSeconds, 0))} old`;
}

/** A row that cannot be read is bad data too. Only a strict read is quick, so that is tried first. */
async function read(session: Session, source: Source): Promise<Read> {
  if (!("file" in source) || source.dataPolicy) return { records: await readRecords(session, source) };
  const controlled = (): Promise<Read> => readRecordFile(session, { ...source, dataPolicy: "controlled" });
  if (session.isThorough) return controlled();
  return readRecordFile(session, source).catch((error: Error) => {
    if (error.name !== "BadRecord") throw error;
    return controlled();
  });
}

async function preparationOf(subject: Subject, check: Check): Promise<Preparation> {
  const { session } = subject;
  const columns = "column" in check ? ` ${[check.column].flat().join(", ")}` : "";
  const name = session.text(check.name ?? check.type + columns);
  const where = `The check ${quote(name)}`;
  return { check, name, where, judge: judgeOf(session, check, where), failure: await failureOf(subject, check, where) };
}

async function findingOf(
  { session, records, rejects }: Subject,
  { check, judge, where }: Preparation,
  { amount, failing }: Measure,
  rows: number,
  unread: number,
): Promise<Finding> {
  const counted = (failed: number, total: number, which?: Records): Finding => ({
    outcome: judge(failed, total),
    failed,
    failing: which,
  });
  if (check.type === "wellFormed") return counted(unread, rows + unread, rejects);
  if (check.type === "rowCount") {
    const bound = nearestAllowed(session, check, rows, where);
    return counted(Math.abs(rows - bound), bound);
  }
  if (check.type === "freshness") {
    const ageSeconds = amount === null ? null : (session.request.logicalTime - amount) / 1000;
    const outcome = judge(ageSeconds ?? Infinity, 0);
    const newest = amount === null ? null : new Date(amount).toISOString();
    return { outcome, failed: outcome === "OK" ? 0 : 1, newest, ageSeconds };
  }
  if (check.type === "sql" && check.query) {
    const { engine } = session;
    const query = enclosed(session.sql(check.query));
    const { mend } = await checkQuery(
      engine,
      records,
      "the source",
      (input) => `WITH data AS (FROM ${input}) FROM ${query}`,
    );
    const sql = `WITH data AS (${visible(records)}) FROM ${mend(query)}`;
    const found = await engine.keep({ sql, columns: await engine.describe(sql) });
    return counted(await engine.count(found), rows, found);
  }
  return counted(amount ?? 0, rows, failing);
}

function nearestAllowed(session: Session, check: CheckOf<"rowCount">, rows: number, where: string): number {
  const [min = 0, max = Infinity] = (["min", "max"] as const).map((key) => {
    const setting = check[key];
    return setting === undefined ? undefined : Number(settled(session.text(setting), COUNT, `${where}: \`${key}\``));
  });
  if (min > max) throw new JobFailure("InvalidSetting", `${where}: \`min\` is more than \`max\`.`);
  return Math.min(Math.max(rows, min), max);
}
