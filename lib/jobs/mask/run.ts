import { quote } from "../../base/problems.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";
import { claimAll } from "../../records/databases/claims.ts";
import { carry, define, findColumn } from "../../records/records.ts";
import type { Column, Records } from "../../records/records.ts";
import { withoutData } from "../../records/safe-log.ts";
import { withSession } from "../../records/session.ts";
import type { Session } from "../../records/session.ts";
import { nameOf, writeRecords } from "../../records/transfer/transfer.ts";
import { masked } from "./rules.ts";
import { MaskFailure, safeError } from "./safe-errors.ts";
import { ALL_OTHERS } from "./schema.ts";
import type { Mask, Rule } from "./schema.ts";
import { readSource } from "./source.ts";

/** The name in the step's `secrets`. */
const KEY_NAME = "HASH_KEY";
const NAMES_SHOWN = 20;

export async function runMask(request: JobRequest<Mask>, tools: JobTools): Promise<string> {
  const { from } = request.with;
  const to = { ...request.with.to, mode: request.with.mode, key: request.with.key };
  const key = keyOf(request);
  const refusals: string[] = [];
  const work = async (session: Session): Promise<{ rows: number; masked: string[] }> => {
    await claimAll(session, [to]);
    const records = await readSource(session, request.with);
    const ruled = rulesByColumn(session, records, request.with);
    checkKept(session, records, ruled, request.with);
    const [list, columns]: [string[], Column[]] = [[], []];
    for (const column of records.columns) {
      const rule = ruled.get(column);
      const result = rule && (await masked({ session, source: from, records, key, refusals }, column, rule));
      // A new column, so that the text from which it was read stays behind.
      const made = result ? { name: column.name, type: result.type } : column;
      list.push(result ? define(made, result.sql) : carry(column));
      columns.push(made);
    }
    const rows = await writeRecords(session, to, { sql: `SELECT ${list.join(", ")} FROM (${records.sql})`, columns });
    return { rows, masked: [...ruled.keys()].map(({ name }) => name) };
  };
  try {
    const result = await withSession(request, { ...tools, log: withoutData(tools.log) }, [from], work);
    tools.log(`Rows: ${result.rows}. Masked: ${result.masked.join(", ")}.\n`);
    return JSON.stringify(result);
  } catch (error) {
    throw safeError(error as Error, request.with, refusals);
  }
}

/** A parameter of the same name will not do: it is stored with the run. */
function keyOf({ with: { rules }, secrets = {}, params }: JobRequest<Mask>): string {
  if (!rules.some(({ type }) => type === "hash")) return "";
  if (Object.hasOwn(secrets, KEY_NAME)) return params[KEY_NAME] as string;
  throw new MaskFailure("UnknownSecret", `A hash needs a key. Give the step \`secrets: { ${KEY_NAME}: ALIAS }\`.`);
}

function rulesByColumn(session: Session, records: Records, { from, rules }: Mask): Map<Column, Rule> {
  const ruled = new Map<Column, Rule>();
  for (const rule of rules) {
    for (const name of rule.column.map((each) => session.text(each))) {
      const column = findColumn(records, name);
      // No other name is suggested: in a file with no header, the names are values.
      if (!column)
        throw new MaskFailure(
          "UnknownColumn",
          `${nameOf(session, from)} has no column ${quote(name)}. Check the rule's spelling, and the source's header.`,
        );
      if (ruled.has(column))
        throw new MaskFailure("InvalidSetting", `The column ${quote(name)} has two rules. Keep one.`);
      ruled.set(column, rule);
    }
  }
  return ruled;
}

/** Every rule has found its column by now, so the source has a header, and its names are not values. */
function checkKept(session: Session, records: Records, ruled: Map<Column, Rule>, { from, keep = [] }: Mask): void {
  const kept = new Set(keep.flatMap((name) => findColumn(records, session.text(name)) ?? []));
  const both = [...kept].find((column) => ruled.has(column));
  if (both)
    throw new MaskFailure(
      "InvalidSetting",
      `The column ${quote(both.name)} has a rule and is in \`keep\`. Remove one.`,
    );
  if (keep.includes(ALL_OTHERS)) return;
  const names = records.columns.filter((each) => !ruled.has(each) && !kept.has(each)).map(({ name }) => quote(name));
  if (names.length === 0) return;
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  const [what, each] = names.length === 1 ? ["a column", "it"] : ["columns", "each"];
  throw new MaskFailure(
    "UnmaskedColumn",
    `${nameOf(session, from)} has ${what} with no rule: ${names.slice(0, NAMES_SHOWN).join(", ")}${more}. ` +
      `Give ${each} a rule, or list it in \`keep\` to copy it unchanged.`,
  );
}
