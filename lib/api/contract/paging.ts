import * as z from "zod";

export const pageQuery = z.strictObject({
  limit: z.coerce.number().int().min(1).max(100).default(50),
  cursor: z
    .base64url({ error: "This is not a cursor.\nPass the `nextCursor` of the page before." })
    .max(200)
    .optional(),
});

export interface PageOf<T> {
  items: T[];
  nextCursor?: string;
}

export function pageSchema<T>(item: z.ZodType<T>): z.ZodType<PageOf<T>> {
  return z.object({ items: z.array(item), nextCursor: z.string().optional() });
}
