import { quoteScalars } from "../../base/json-text.ts";
import { quote } from "../../base/problems.ts";
import { isRecord } from "../../core/definition/shape.ts";
import { JobFailure } from "../../job-kit/failure.ts";
import { isCallable } from "../../job-kit/http/exchange.ts";
import type { Call } from "../../job-kit/http/exchange.ts";
import type { UrlSource } from "../schema.ts";
import type { Session } from "../session.ts";
import { signOfMore, skippingParameter } from "./body-signs.ts";
import type { Page } from "./fetch-page.ts";
import { evaluateOn } from "./json-page.ts";
import type { Body } from "./json-page.ts";

/** A link of RFC 8288, whose quoted parameters may hold commas, semicolons and angle brackets. */
const LINK = /<([^<>]*)>((?:"(?:[^"\\]|\\.)*"|[^",<])*)/g;
const PARAMETER = /;\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;\s]*))/g;

export interface Position {
  /** From 1. */
  page: number;
  /** The number of records so far, with this page's. Not known for pages that are files. */
  offset?: number;
}

const badNext = ({ name }: Page, fault: string): JobFailure => new JobFailure("InvalidNextPage", `${name} ${fault}`);

/** The request for the page after this one. `first` is the request for the first. */
export async function nextCallOf(
  session: Session,
  { next }: UrlSource,
  first: Call,
  [page, body]: [Page, Body],
  position: Position,
): Promise<Call | undefined> {
  if (next === false) return undefined;
  const linked = linkOf(page.headers);
  const lines = next === undefined ? [] : await evaluateOn(session, page, body, ["next", next], position);
  if (lines && lines.length > 1) throw badNext(page, "made `next` give a list. It must give one URL.");
  const value: unknown =
    next === undefined ? linked : lines?.[0] && JSON.parse(quoteScalars(lines[0], (token) => /\d/.test(token)));
  const url = urlFrom(page, value);
  if (!url) {
    // A misspelt field gives nothing too.
    const isUnsaid = value === undefined || (isRecord(value) && Object.keys(value).length === 0);
    if (isUnsaid && position.page === 1)
      refuseIfMore(
        page,
        next,
        linked ? "link" : signOfMore(body.value, page.headers, position.offset ?? Infinity, next),
      );
    return undefined;
  }
  const skipping = position.page === 1 && isRecord(value) && skippingParameter(body.value, page.call.url, url);
  if (skipping)
    throw badNext(
      page,
      `is page 0 of the API, but \`next\` asks for page 2, which would skip page 1. $page counts from 1, so write {${JSON.stringify(skipping)}: $page}.`,
    );
  if (url.origin === first.url.origin) return { ...first, url };
  if (first.body !== undefined)
    throw badNext(page, `leads on to ${url.origin}, but the request's body is sent only to ${first.url.origin}.`);
  if (position.page === 1)
    session.tools.log(`The next page is at ${url.origin}, which is another origin, so it gets no \`headers\`.\n`);
  return { method: first.method, url, headers: new Headers() };
}

function refuseIfMore({ name }: Page, next: string | undefined, sign: string | undefined): void {
  if (sign === undefined) return;
  const fault = next === undefined ? "`next` is not set. Set it" : "`next` gave nothing. Check its spelling";
  throw new JobFailure(
    "MorePages",
    `${name} seems to have more pages, but ${fault}, or set \`next: false\` to read one page. The sign is its ${quote(sign)}.`,
  );
}

export function linkOf(headers: Headers): string | undefined {
  for (const [, target, parameters = ""] of (headers.get("link") ?? "").matchAll(LINK)) {
    const rel = [...parameters.matchAll(PARAMETER)].find(([, name]) => name?.toLowerCase() === "rel");
    if (/(^|[\s'])next([\s']|$)/i.test(rel?.[2] ?? rel?.[3] ?? "")) return target;
  }
  return undefined;
}

const isEnd = (value: unknown): boolean => value === undefined || value === null || value === false || value === "";

function urlFrom(page: Page, value: unknown): URL | undefined {
  const current = page.call.url;
  if (isEnd(value)) return undefined;
  if (isRecord(value)) return withQuery(page, value);
  // A bare word would make a URL too, but is surely a cursor.
  if (typeof value !== "string" || /^([\w+-]+=*|[\d.]+)$/.test(value))
    throw badNext(
      page,
      'made `next` give something that is no URL. To send a cursor or a number, write {"NAME": VALUE}.',
    );
  const url = URL.canParse(value, current.href) ? new URL(value, current) : undefined;
  if (!url || !isCallable(url))
    throw badNext(page, "leads on to an address that is no http or https URL, or has a password.");
  return url;
}

/** The other parameters keep their spelling, which a signature may cover. */
function withQuery(page: Page, parameters: Record<string, unknown>): URL | undefined {
  const given = Object.entries(parameters).filter(([, value]) => !isEnd(value));
  if (given.length === 0) return undefined;
  if (given.some(([, value]) => typeof value === "object"))
    throw badNext(page, "made `next` give a query parameter that is a list or a mapping. Give a text or a number.");
  const url = new URL(page.call.url);
  const isKept = (pair: string): boolean =>
    [...new URLSearchParams(pair).keys()].some((name) => !Object.hasOwn(parameters, name));
  const added = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
  url.search = [...url.search.slice(1).split("&").filter(isKept), added.toString().replaceAll("+", "%20")].join("&");
  return url;
}
