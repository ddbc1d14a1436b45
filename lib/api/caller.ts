import * as z from "zod";
import { OWNER } from "../environment/access.ts";
import type { AccessRules, Caller } from "../environment/access.ts";

/** API Gateway fills this in once it has authenticated the call, and the local server once it has seen its token. */
const authorizer = z.object({
  iam: z.object({ userArn: z.string() }).optional(),
  jwt: z.object({ claims: z.record(z.string(), z.unknown()) }).optional(),
  holdsLocalToken: z.boolean().optional(),
});

/** A role's sessions have an ARN of their own, which lacks the role's path. */
function principalOf(arn: string): string {
  const [, account, kind, path = ""] = /^arn:[\w-]+:(?:iam|sts)::(\d+):([\w-]+)\/(.+)$/.exec(arn) ?? [];
  const parts = path.split("/");
  return kind === "assumed-role" ? `${account} role ${parts[0]}` : `${account} ${kind} ${parts.at(-1)}`;
}

/**
 * The gateway hands a list over as one text, like "[former admins]", in which a name with a space cannot be told from
 * two names. So the claims are read from the token, whose signature it has verified. The header must hold one token and
 * nothing else, since the gateway joins repeated headers.
 */
function claimsIn(authorization: string, verified: Record<string, unknown>): Record<string, unknown> {
  const payload = /^(?:bearer +)?[\w=-]+\.([\w=-]+)\.[\w=-]+$/i.exec(authorization.trim())?.[1];
  if (payload === undefined) return {};
  const claims = JSON.parse(Buffer.from(payload, "base64url").toString()) as Record<string, unknown>;
  return String(claims.sub) === String(verified.sub) ? claims : {};
}

/** A caller that no grant names may do nothing. */
export function callerOf(context: unknown, authorization: string, { grants, groupsClaim }: AccessRules): Caller {
  const { iam, jwt, holdsLocalToken } = authorizer.safeParse(context).data ?? {};
  if (holdsLocalToken) return OWNER;
  if (iam)
    return {
      id: iam.userArn,
      grants: grants.filter((grant) => grant.iam && principalOf(grant.iam) === principalOf(iam.userArn)),
    };
  const groups = jwt ? [claimsIn(authorization, jwt.claims)[groupsClaim]].flat() : [];
  const subject = jwt?.claims.sub;
  return {
    id: typeof subject === "string" ? subject : "unknown",
    grants: grants.filter(({ group }) => group && groups.includes(group)),
  };
}
