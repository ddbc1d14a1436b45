import * as z from "zod";
import { nameSchema } from "../core/definition/name-schema.ts";
import { ROLES } from "../core/messages/roles.ts";
import type { Role } from "../core/messages/roles.ts";

const names = z.array(z.union([z.literal("*"), nameSchema]));

export const grantSchema = z
  .strictObject({
    /** An IAM role or user. @example "arn:aws:iam::123456789012:role/DataEngineers" */
    iam: z
      .string()
      .regex(/^arn:[\w-]+:iam::\d{12}:(role|user)\/.+$/, {
        error: "This is not the ARN of an IAM role or user.\nCopy it from IAM.",
      })
      .optional(),
    /** A group that the JWT's groups claim names. @example "analysts" */
    group: z.string().min(1).optional(),
    role: z.enum(ROLES),
    islands: names.min(1),
    /** The modules whose catalog jobs it may see and use. */
    modules: names.default([]),
  })
  .refine(({ iam, group }) => (iam === undefined) !== (group === undefined), {
    error: "A grant is for one `iam` or one `group`.\nGive exactly one.",
  });

export type RoleGrant = z.output<typeof grantSchema>;

export interface Caller {
  /** For the audit trail. */
  id: string;
  grants: readonly Pick<RoleGrant, "role" | "islands" | "modules">[];
}

/** Whoever holds the local server's token, or runs the command. */
export const OWNER: Caller = { id: "local", grants: [{ role: "editor", islands: ["*"], modules: ["*"] }] };

/** With no island, whether it may in any. With a module, one grant must cover both. */
export function may({ grants }: Caller, role: Role, island?: string, module?: string): boolean {
  const covers = (list: readonly string[], name?: string): boolean =>
    name === undefined || list.includes("*") || list.includes(name);
  return grants.some(
    (grant) =>
      ROLES.indexOf(grant.role) >= ROLES.indexOf(role) &&
      covers(grant.islands, island) &&
      covers(grant.modules, module),
  );
}

export interface AccessRules {
  grants: readonly RoleGrant[];
  groupsClaim: string;
}
