import { JobFailure } from "../../job-kit/failure.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { claimAll } from "../../records/databases/claims.ts";
import type { TableColumn } from "../../records/databases/database.ts";
import { openDatabase } from "../../records/databases/open.ts";
import { queryOf } from "../../records/databases/tables.ts";
import { formatOf } from "../../records/files/read-file.ts";
import { askedAmong, samplesOf, withMembers } from "../../records/files/samples.ts";
import { formatOfSource } from "../../records/http/read-url.ts";
import { carryAll } from "../../records/records.ts";
import type { Records } from "../../records/records.ts";
import { withoutData } from "../../records/safe-log.ts";
import type { DatabaseSource, Source, Target } from "../../records/schema.ts";
import { withSession } from "../../records/session.ts";
import type { Session } from "../../records/session.ts";
import { nameOf, readRecords, writeRecords } from "../../records/transfer/transfer.ts";
import type { Side, Sides } from "./comparison.ts";
import { withoutFormulas } from "./formulas.ts";
import { lookUp } from "./lookup.ts";
import { pairColumns } from "./pairs.ts";
import { reconcile, sameKey } from "./reconcile.ts";
import { reportsOf } from "./reports.ts";
import { REPORTS } from "./schema.ts";
import type { Matching } from "./schema.ts";

export async function runMatching(request: JobRequest<Matching>, tools: JobTools): Promise<string> {
  const { left, right, to = {}, samples, sampleColumns } = request.with;
  const quiet = { ...tools, log: withoutData(tools.log) };
  const { output, counts } = await withSession(request, quiet, [left, right], async (session) => {
    const { engine } = session;
    checkTargets(session, request.with);
    await claimAll(session, Object.values(to));
    const sides = await readSides(session, request.with);
    const pairing = pairColumns(sides.left.records, sides.right.records, request.with);
    const isAsked = askedAmong([...sides.left.records.columns, ...sides.right.records.columns], sampleColumns);
    const tables = await reconcile(session, sides, pairing);

    const count = (from: string): Promise<number> => engine.count({ sql: `FROM ${from}` });
    const repeatsIn = (table: string): Promise<number> =>
      count(`${table} t SEMI JOIN ${tables.repeated} d ON ${sameKey(tables.keys, "t", "d")}`);
    const paired = `${tables.faults} WHERE lid IS NOT NULL AND rid IS NOT NULL`;
    const [leftRows, leftRepeats] = [await count(tables.left), await repeatsIn(tables.left)];
    const faults = {
      missing: await count(`${tables.faults} WHERE rid IS NULL`),
      extra: await count(`${tables.faults} WHERE lid IS NULL`),
      duplicate: leftRepeats + (await repeatsIn(tables.right)),
      differing: await count(paired),
    };
    const matched = leftRows - leftRepeats - faults.missing - faults.differing;
    const counts = { left: leftRows, right: await count(tables.right), matched, ...faults };
    const byColumn: [string, number][] = [];
    for (const [i, pair] of pairing.compared.entries())
      byColumn.push([pair.left.name, faults.differing && (await count(`${paired} AND d${i}`))]);

    const reports = reportsOf(sides, pairing, tables, isAsked);
    const shown: Record<string, string> = {};
    for (const name of REPORTS) {
      const target = to[name];
      const most = Math.min(samples, faults[name]);
      shown[name] = "[]";
      if (!target && most === 0) continue;
      const sql = await lookUp(session, sides, tables, reports[name], target ? faults[name] : most);
      if (target) await writeReport(session, target, { ...reports[name], sql });
      shown[name] = await samplesOf(engine, { ...reports[name], sql }, most, REPORTS.length);
    }
    const outcome = REPORTS.some((name) => faults[name] > 0) ? "KO" : "OK";
    const differences = Object.fromEntries(byColumn.filter(([, rows]) => rows > 0));
    return { counts, output: withMembers({ outcome, ...counts, differences }, { samples: withMembers({}, shown) }) };
  });
  const parts = Object.entries(counts).map(([name, rows]) => `${name} ${rows}`);
  tools.log(`Rows: ${parts.join(", ")}.\n`);
  return output;
}

async function readSides(session: Session, settings: Matching): Promise<Sides> {
  const read = async (source: Source): Promise<Side> =>
    "connection" in source
      ? { source, records: await readRecords(session, source), containers: await containersOf(session, source) }
      : {
          source,
          format: await formatOfSource(session, source),
          records: await readRecords(session, { ...source, keepsCells: true }),
        };
  const [left, right] = [await read(settings.left), await read(settings.right)];
  // Where columns have types, a copy converts between instants and times with no offset in UTC.
  const isLocal =
    settings.localTimes ?? [left, right].every(({ format }) => format !== undefined && format !== "parquet");
  return { left, right, zone: isLocal ? session.request.timezone : "UTC" };
}

/** A declared string is compared as it is written. */
async function containersOf(session: Session, source: DatabaseSource): Promise<TableColumn[] | undefined> {
  if (source.fields) return undefined;
  const database = await openDatabase(session, source.connection, "read");
  return (await database.resultColumnsOf?.(queryOf(session, database, source)))?.filter(({ container }) => container);
}

/** Only a flat file is opened in a spreadsheet. Other targets get the values as they are. */
async function writeReport(session: Session, target: Target, { sql, columns }: Records): Promise<void> {
  const records = { sql: `SELECT ${carryAll(columns)} FROM (${sql})`, columns };
  const isFlat = "file" in target && formatOf(session.text(target.file), target.format) === "csv";
  await writeRecords(session, target, isFlat ? withoutFormulas(records, target) : records);
}

/** A report replaces what its target holds, which must not be a side or another report. */
function checkTargets(session: Session, { left, right, to = {} }: Matching): void {
  const idOf = (location: Source | Target): string =>
    "url" in location
      ? location.url
      : "file" in location
        ? session.files.idOf(session.text(location.file))
        : JSON.stringify([session.text(location.connection), "table" in location && session.text(location.table)]);
  const uses = new Map([
    [idOf(left), "the left side"],
    [idOf(right), "the right side"],
  ]);
  for (const name of REPORTS) {
    const target = to[name];
    if (!target) continue;
    // Each sheet of a workbook can hold a report of its own.
    const place = `${idOf(target)} ${"file" in target ? session.text(target.sheet ?? "").toLowerCase() : ""}`;
    const other = uses.get(idOf(target)) ?? uses.get(place);
    if (other)
      throw new JobFailure(
        "InvalidSetting",
        `${nameOf(session, target)} is both ${other} and the report of ${name} rows. Give each its own.`,
      );
    uses.set(place, `the report of ${name} rows`);
  }
}
