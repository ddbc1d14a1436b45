import { isRecord } from "../../core/definition/shape.ts";

// What APIs commonly write into a body to say that it is an error, or that it is not the last page.

const MOST_DEPTH = 8;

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

const FLAG =
  /^(has(more(pages|results|items|records)?|next(page)?)|more(records|results|items(incollection)?)?|(is)?truncated|exceededtransferlimit)$/;
const LAST_FLAG = /^(islast(page)?|last|done|endofstream)$/;
const POINTER =
  /^(odata)?next(page|records)?(url|uri|link|cursor|token|offset|key|marker|start)?$|^(ms)?continuation(token)?$|^(continue|lastevaluatedkey|sforcelocator)$/;
/** Some APIs give these on the last page too. */
const CURSOR = /^(cursor|offset|after(cursor|url)?|pagetoken|scrollid|bookmark)$/;
const PAGES = /^(wp|pagination)?((total|last|num|nb)pages?|pagecount|pages)$/;
const TOTAL =
  /^(wp|pagination)?total(count|results|records|items|size|elements|entries|rows|hits)?$|^(odata)?count$|^(numfound|nbhits)$/;
const PAGE_NUMBER = /^(p|number|(current)?page(no|num|number|index)?)$/;
/** A server that does not count its records cuts them off at a round number. */
const ROUND_COUNT = 1000;

const plainKey = (key: string): string => key.toLowerCase().replace(/[^a-z]/g, "");

/** The field or header of a first page which says that others follow. `count` is the number of its records. */
export function signOfMore(body: unknown, headers: Headers, count: number, next?: string): string | undefined {
  const fields = [
    ...fieldsOf(body),
    ...[...headers].map(([name, value]) => [name, name.replace(/^x-/, ""), value]),
  ].map(([path, key, value]) => ({ path, name: key, key: plainKey(key), value }));
  const flags = fields.filter(
    ({ key, value }) => typeof value === "boolean" && (FLAG.test(key) || LAST_FLAG.test(key)),
  );
  if (flags.length > 0) return flags.find(({ key, value }) => value === FLAG.test(key))?.path;
  // The expression may have left some records out.
  const lengths = fields.map(({ value }) => (Array.isArray(value) ? value.length : 0));
  const held = lengths.reduce((most, length) => Math.max(most, length), Array.isArray(body) ? body.length : count);
  const exceeds = (value: unknown, most: number): boolean =>
    typeof value !== "object" && Number.isInteger(Number(value)) && Number(value) > most;
  const isCursor = (name: string, value: unknown): boolean =>
    held > 0 && typeof value === "string" && /[a-z]/i.test(value) && !next?.includes(name);
  return fields.find(
    ({ name, key, value }) =>
      (POINTER.test(key) && isFilled(value) && value !== -1 && value !== "null") ||
      (CURSOR.test(key) && isCursor(name, value)) ||
      (/^links?$/.test(key) && Array.isArray(value) && value.some(isNextLink)) ||
      (key === "contentrange" && isPartial(String(value), next)) ||
      (PAGES.test(key) && exceeds(value, 1)) ||
      (TOTAL.test(key) && exceeds(isRecord(value) ? value.value : value, held)),
  )?.path;
}

const isNextLink = (link: unknown): boolean =>
  isRecord(link) && (link.rel ?? link.relation) === "next" && isFilled(link.href ?? link.url);

function isPartial(range: string, next?: string): boolean {
  const [, last, total] = /\d+-(\d+)\/(\d+|\*)/.exec(range) ?? [];
  const end = Number(last) + 1;
  return total === "*" ? next === undefined && end % ROUND_COUNT === 0 : end < Number(total);
}

/** The query parameter that asks for page 2, if the page before it says that it is page 0. */
export function skippingParameter(body: unknown, current: URL, next: URL): string | undefined {
  const isZero = (name: string): boolean =>
    current.searchParams.has(name)
      ? current.searchParams.get(name) === "0"
      : fieldsOf(body).some(([, key, value]) => PAGE_NUMBER.test(plainKey(key)) && value === 0);
  return [...next.searchParams].find(
    ([name, value]) => value === "2" && PAGE_NUMBER.test(plainKey(name)) && isZero(name),
  )?.[0];
}
