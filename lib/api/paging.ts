import type * as z from "zod";
import type { Page, PageRequest } from "../base/page.ts";
import type { PageOf, pageQuery } from "./contract/paging.ts";

export function pageRequestOf({ cursor, limit }: z.output<typeof pageQuery>): PageRequest {
  return { after: cursor === undefined ? undefined : Buffer.from(cursor, "base64url").toString(), limit };
}

export function pageOf<T, View>({ items, next }: Page<T>, view: (item: T) => View): PageOf<View> {
  return { items: items.map(view), nextCursor: next && Buffer.from(next).toString("base64url") };
}
