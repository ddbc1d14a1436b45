import * as z from "zod";
import type { Page } from "../aws/table.ts";

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(100).default(50),
  cursor: z
    .base64url({ error: "This is not a cursor.\nPass the `nextCursor` of the page before." })
    .max(200)
    .transform((cursor) => Buffer.from(cursor, "base64url").toString())
    .optional(),
});

export function pageSchema(item: z.ZodType): z.ZodType {
  return z.object({ items: z.array(item), nextCursor: z.string().optional() });
}

export function pageOf<T>({ items, next }: Page<T>, view: (item: T) => unknown): object {
  return { items: items.map(view), nextCursor: next && Buffer.from(next).toString("base64url") };
}
