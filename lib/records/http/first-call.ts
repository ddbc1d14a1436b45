import { fill, mapTexts } from "../../core/definition/params/template.ts";
import { usesWatermark, WATERMARK, withoutWatermark } from "../../core/definition/params/watermark.ts";
import { callOf } from "../../job-kit/http/exchange.ts";
import type { Call } from "../../job-kit/http/exchange.ts";
import { filledRequest } from "../../job-kit/http/request.ts";
import { MASK } from "../../job-kit/secrets/redactor.ts";
import type { Session } from "../session.ts";
import type { HttpSettings } from "./schema.ts";

// What a source asks for: as it is sent, and as it may be shown and stored.

export function firstCallOf(session: Session, source: HttpSettings): Call {
  const { since, firstWatermark, method = "GET" } = source;
  const { params } = session.request;
  const value = since ?? (firstWatermark === undefined ? undefined : session.text(firstWatermark));
  const { url, headers, body } =
    since === undefined || !usesWatermark(source)
      ? filledRequest(source, params)
      : value === undefined
        ? filledRequest(withoutWatermark(source), params)
        : filledRequest(source, { ...params, [WATERMARK]: value });
  return callOf(method, url, headers, body);
}

/** The parameters, with `shown(alias)` for each secret. */
function publicParams({ request, tools }: Session, shown: (alias: string) => string): Record<string, string> {
  const { params, secrets = {} } = request;
  const publicValue = ([name, value]: [string, string]): [string, string] => [
    name,
    Object.hasOwn(secrets, name) ? shown(secrets[name] as string) : tools.redact(value),
  ];
  return { [WATERMARK]: `\${${WATERMARK}}`, ...Object.fromEntries(Object.entries(params).map(publicValue)) };
}

/** For messages. The query is left out, since keys are often passed in it. */
export function shownUrl(session: Session, { url }: HttpSettings): string {
  const params = publicParams(session, () => MASK);
  return fill(url, params).replace(/[?#].*/s, "");
}

/**
 * What makes it one source from run to run. A secret counts by its alias: a new token is the same account, and another
 * alias may be another. With `isTemplate`, no parameter is put in.
 */
export function identityOf(session: Session, source: HttpSettings, isTemplate: boolean): string[] {
  const { method = "GET", url, headers = {}, body = null, records = "" } = source;
  const params = publicParams(session, (alias) => `secret ${alias}`);
  const named = Object.entries(headers).map(([name, value]) => `${name.toLowerCase()}: ${value}`);
  const request = mapTexts([url, named.sort(), body], (text) => (isTemplate ? text : fill(text, params)));
  return [method, JSON.stringify(request), records];
}
