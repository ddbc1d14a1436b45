import { LOCAL_SECRET_PREFIX } from "../../job-kit/process.ts";
import type { LocalBus } from "./bus.ts";
import { jsonService, ServiceError } from "./transport.ts";
import type { Responder } from "./transport.ts";

/** The source under which what is sent to the alerts topic shows on the local bus. */
export const ALERTS = "stepyard.alerts";

export function secretVariable(alias: string): string {
  return LOCAL_SECRET_PREFIX + alias.toUpperCase().replaceAll("-", "_");
}

/** Secrets Manager, in which a secret's id is the name of an environment variable. */
export const localSecrets: Responder = jsonService({
  GetSecretValue: ({ SecretId }: { SecretId: string }) => {
    const SecretString = SecretId.startsWith(LOCAL_SECRET_PREFIX) ? process.env[SecretId] : undefined;
    if (SecretString === undefined)
      throw new ServiceError("ResourceNotFoundException", `There is no secret ${SecretId}.`);
    return { SecretString };
  },
});

/** SNS's Publish. */
export function localTopic(bus: LocalBus): Responder {
  return ({ body }) => {
    const request = new URLSearchParams(body.toString());
    const message = request.get("Message") ?? "{}";
    const isMail = !request.has("MessageAttributes.entry.1.Name");
    bus.emit({
      source: ALERTS,
      "detail-type": request.get("Subject") ?? "",
      detail: isMail ? { message } : (JSON.parse(message) as Record<string, unknown>),
    });
    return Promise.resolve({
      status: 200,
      body: "<PublishResponse><PublishResult><MessageId>local</MessageId></PublishResult></PublishResponse>",
    });
  };
}
