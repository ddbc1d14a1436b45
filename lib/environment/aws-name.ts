import * as z from "zod";

/** These become parts of ARNs in policies, where a wildcard would grant more than was named. */
export function awsName(what: string, pattern = /^[\w.-]{1,255}$/): z.ZodString {
  return z.string().regex(pattern, { error: `This is not ${what}.\nGive it alone, with no ARN or wildcard.` });
}

export const databaseName = awsName("the name of a database");
