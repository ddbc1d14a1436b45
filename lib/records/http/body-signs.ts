import { isRecord } from "../../core/definition/shape.ts";

// What APIs commonly write into a body to say that it is an error, or that it is not the last page.

const MOST_DEPTH = 4;

const isFilled = (value: unknown): boolean =>
  typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value) && value !== "0";

/** A field that `expression` names is the user's to judge. */
export function reportsError(body: unknown, expression = ""): boolean {
  const isSign = ([key, value]: [string, unknown]): boolean => {
    if (/^(errors?|error_?(message|description)|fault)$/i.test(key))
      return typeof value !== "number" && isFilled(value);
    if (/^(ok|success)$/i.test(key)) return value === false;
    return /^status$/i.test(key) && typeof value === "string" && /^(error|fail(ed|ure)?)$/i.test(value);
  };
  const named = expression.split(/\W+/);
  return isRecord(body) && Object.entries(body).some((entry) => isSign(entry) && !named.includes(entry[0]));
}

/** The fields that are not inside a list, by their paths. */
function fieldsOf(body: unknown, prefix = "", depth = 1): [path: string, key: string, value: unknown][] {
  if (!isRecord(body) || depth > MOST_DEPTH) return [];
  return Object.entries(body).flatMap(([key, value]) => [
    [prefix + key, key, value] as [string, string, unknown],
    ...fieldsOf(value, `${prefix}${key}.`, depth + 1),
  ]);
}

/** The paths of the lists that hold objects. */
export function listsIn(body: unknown): string[] {
  return fieldsOf(body).flatMap(([path, , value]) => (Array.isArray(value) && isRecord(value[0]) ? [path] : []));
}

const FLAG = /^(has(more(pages|results|items)?|next(page)?)|more|(is)?truncated)$/;
const LAST_FLAG = /^(islast(page)?|done)$/;
const POINTER = /^(odata)?next(page|records)?(url|uri|link|cursor|token|offset|key|marker)?$|^continuation(token)?$/;
const PAGES = /^(total|last|num|nb)pages?$|^pagecount$|^pages$/;
const TOTAL = /^total(count|results|records|items|size|elements|entries)?$|^(odata)?count$/;

/** The field or header of a first page which says that others follow. `count` is the number of its records. */
export function signOfMore(body: unknown, headers: Headers, count: number): string | undefined {
  const fields = [
    ...fieldsOf(body),
    ...[...headers].map(([name, value]) => [name, name.replace(/^x-/, ""), value]),
  ].map(([path, key, value]) => ({ path, key: key.toLowerCase().replace(/[^a-z]/g, ""), value }));
  const flag = fields.find(({ key, value }) => typeof value === "boolean" && (FLAG.test(key) || LAST_FLAG.test(key)));
  if (flag) return flag.value === FLAG.test(flag.key) ? flag.path : undefined;
  // The expression may have left some records out.
  const lengths = fields.map(({ value }) => (Array.isArray(value) ? value.length : 0));
  const held = lengths.reduce((most, length) => Math.max(most, length), Array.isArray(body) ? body.length : count);
  const exceeds = (value: unknown, most: number): boolean =>
    typeof value !== "object" && Number.isInteger(Number(value)) && Number(value) > most;
  return fields.find(
    ({ key, value }) =>
      (POINTER.test(key) && isFilled(value) && value !== -1) ||
      (PAGES.test(key) && exceeds(value, 1)) ||
      (TOTAL.test(key) && exceeds(value, held)),
  )?.path;
}
