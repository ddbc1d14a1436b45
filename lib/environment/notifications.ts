import * as z from "zod";
import { nameSchema } from "../core/definition/name-schema.ts";

export const OCCASIONS = ["failed", "ko", "late", "approval", "recovered"] as const;
export type Occasion = (typeof OCCASIONS)[number];

export const WEBHOOK_FORMS = ["slack", "teams", "webhook"] as const;
export type WebhookForm = (typeof WEBHOOK_FORMS)[number];

/** The event by which any function asks the events function, which alone may read the URLs, to send. */
export const NOTICE_DUE = { source: "stepyard", type: "Notification Due" } as const;

const secret = z.string().regex(/^([\w-]+|arn:[\w-]+:secretsmanager:\S+)$/, {
  error: "This does not name a secret.\nKeep the URL in a secret, and give its ARN, or for `local` its name.",
});

const channel = z
  .strictObject({
    /** The secret that holds the URL of an incoming webhook. */
    slack: secret.optional(),
    /** The secret that holds the URL of a Teams workflow. */
    teams: secret.optional(),
    /** The secret that holds a URL to which JSON is posted. */
    webhook: secret.optional(),
    /** @example ["data@example.com"] */
    email: z.array(z.email()).min(1).optional(),
    /** The default is all. */
    on: z.array(z.enum(OCCASIONS)).min(1).optional(),
  })
  .refine(({ slack, teams, webhook, email }) => [slack, teams, webhook, email].filter(Boolean).length === 1, {
    error: "A channel has one destination.\nGive exactly one of `slack`, `teams`, `webhook` and `email`.",
  });

export const notificationsSchema = z.record(nameSchema, channel);
export type Notifications = z.output<typeof notificationsSchema>;

/** A channel as the sender knows it. `target` is the id of a secret, or for e-mail the ARN of a topic. */
export const channelSchema = z.object({
  name: z.string(),
  form: z.enum([...WEBHOOK_FORMS, "email"]),
  target: z.string(),
  on: z.array(z.enum(OCCASIONS)).optional(),
});
export type Channel = z.output<typeof channelSchema>;

export function channelsOf(
  notifications: Notifications | undefined,
  secretId: (written: string) => string,
  topicFor: (name: string, addresses: string[]) => string,
): Channel[] {
  return Object.entries(notifications ?? {}).map(([name, { on, email = [], ...secrets }]) => {
    const form = WEBHOOK_FORMS.find((each) => secrets[each] !== undefined);
    return form
      ? { name, on, form, target: secretId(secrets[form] as string) }
      : { name, on, form: "email", target: topicFor(name, email) };
  });
}

export function notifyingIslands(islands: Record<string, { notifications?: Notifications }>): string[] {
  return Object.keys(islands).filter((name) => Object.keys(islands[name]?.notifications ?? {}).length > 0);
}
