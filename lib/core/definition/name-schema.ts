import * as z from "zod";

export const NAME = /^[A-Za-z][A-Za-z0-9_-]{0,63}$/;

export const nameSchema = z.string().regex(NAME, {
  error: "This is not a valid name.\nStart with a letter, then use up to 63 letters, digits, - or _.",
});

export function oneOrMany<T extends z.ZodType<string>>(item: T): z.ZodType<z.output<T>[]> {
  return z.union([z.array(item), item.transform((one) => [one])]);
}
