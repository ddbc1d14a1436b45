import * as z from "zod";
import { OWNER } from "../access.ts";
import type { Caller, Grant } from "../access.ts";

/** API Gateway fills this in once it has authenticated the call, and the local server once it has seen its token. */
const authorizer = z.object({
  iam: z.object({ userArn: z.string() }).optional(),
  jwt: z.object({ claims: z.record(z.string(), z.unknown()) }).optional(),
  holdsLocalToken: z.boolean().optional(),
});

export interface AccessRules {
  grants: readonly Grant[];
  groupsClaim: string;
}

/** A role's sessions have an ARN of their own, which lacks the role's path. */
function principalOf(arn: string): string {
  const [, account, kind, path = ""] = /^arn:[\w-]+:(?:iam|sts)::(\d+):([\w-]+)\/(.+)$/.exec(arn) ?? [];
  const parts = path.split("/");
  return kind === "assumed-role" ? `${account} role ${parts[0]}` : `${account} ${kind} ${parts.at(-1)}`;
}

/** An HTTP API hands a list over as one text, like "[a b c]". */
function groupsIn(claim: unknown): unknown[] {
  if (typeof claim !== "string") return Array.isArray(claim) ? claim : [];
  return /^\[(.*)\]$/.exec(claim)?.[1]?.split(" ") ?? [claim];
}

/** A caller that no grant names may do nothing. */
export function callerOf(context: unknown, { grants, groupsClaim }: AccessRules): Caller {
  const { iam, jwt, holdsLocalToken } = authorizer.safeParse(context).data ?? {};
  if (holdsLocalToken) return OWNER;
  if (iam)
    return {
      id: iam.userArn,
      grants: grants.filter((grant) => grant.iam && principalOf(grant.iam) === principalOf(iam.userArn)),
    };
  const groups = groupsIn(jwt?.claims[groupsClaim]);
  const subject = jwt?.claims.sub;
  return {
    id: typeof subject === "string" ? subject : "unknown",
    grants: grants.filter(({ group }) => group && groups.includes(group)),
  };
}
