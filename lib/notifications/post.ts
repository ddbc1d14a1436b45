import { LOCAL } from "../environment/config.ts";
import type { Channel } from "../environment/notifications.ts";
import type { Services } from "../runs/services.ts";
import { emailOf, PAYLOADS } from "./payloads.ts";
import type { Message } from "./payloads.ts";

const PATIENCE_MS = 10_000;
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

async function urlOf({ aws, site }: Services, { target }: Channel): Promise<URL> {
  const text = (await aws.secrets.read(target))?.trim();
  if (!text) throw new Error(`The secret ${target} is not set. Put the webhook's URL in it.`);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isNear = site.environment === LOCAL && url?.protocol === "http:" && LOOPBACK.includes(url.hostname);
  if (url && (url.protocol === "https:" || isNear) && !url.username && !url.password) return url;
  throw new Error(`The secret ${target} must hold only an https URL, with no user or password.`);
}

/** What it throws holds nothing of the URL, nor of the answer, which may repeat the URL. */
export async function post(services: Services, channel: Channel, message: Message): Promise<void> {
  if (channel.form === "email") return services.aws.topic.mail(channel.target, emailOf(message));
  const response = await fetch(await urlOf(services, channel), {
    method: "POST",
    headers: { "Content-Type": "application/json; charset=utf-8", "Idempotency-Key": message.id },
    body: JSON.stringify(PAYLOADS[channel.form](message)),
    redirect: "manual",
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(({ name, cause }: Error) => (cause as NodeJS.ErrnoException | undefined)?.code ?? name);
  if (typeof response === "string") throw new Error(`The webhook gave no answer (${response}).`);
  await response.body?.cancel().catch(() => undefined);
  if (!response.ok) throw new Error(`The webhook answered with the status ${response.status}.`);
}
