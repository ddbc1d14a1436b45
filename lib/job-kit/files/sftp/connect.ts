import { connect } from "node:net";
import type { Socket } from "node:net";
import ssh2 from "ssh2";
import type { AnyAuthMethod, AuthHandlerMiddleware, ServerHostKeyAlgorithm, SFTPWrapper } from "ssh2";
import type { SftpConnection } from "../../../environment/connections.ts";
import { HOST_KEY_TYPES, hostKeyOf, hostKeysIn } from "../../../environment/host-keys.ts";
import type { HostKey } from "../../../environment/host-keys.ts";
import { JobFailure } from "../../failure.ts";
import { Redactor } from "../../secrets/redactor.ts";
import { sftpLoginFrom } from "../../secrets/sftp-login.ts";
import type { SftpLogin } from "../../secrets/sftp-login.ts";
import { SftpChannel } from "./channel.ts";

/** Keeps a firewall from forgetting the connection while the job computes. */
const KEEPALIVE_MS = 15_000;

interface Attempt {
  server: SftpConnection;
  login: SftpLogin;
  /** The types of host key to ask for, best first. */
  types: string[];
  isTrusted: (key: HostKey) => boolean;
  signal: AbortSignal;
  silenceMs: number;
}

const algorithmsOf = (type: string): string[] => (type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256", type] : [type]);

/** Each way is tried once, and only if the server offers it. A server may want both a key and a password. */
function authentication(username: string, { key, password }: SftpLogin): AuthHandlerMiddleware {
  const ways: AnyAuthMethod[] = key ? [{ type: "publickey", username, key }] : [];
  let isAnswered = false;
  if (password)
    ways.push(
      { type: "password", username, password },
      {
        type: "keyboard-interactive",
        username,
        // A second question asks for something else, such as a one-time code or a new password.
        prompt(_name, _instructions, _language, prompts, finish) {
          const asked = isAnswered ? -1 : prompts.findIndex(({ echo }) => !echo);
          isAnswered ||= asked >= 0;
          finish(prompts.map((_, i) => (i === asked ? password : "")));
        },
      },
    );
  return (offered, _isPartial, next) => {
    if (!offered) return next({ type: "none", username });
    const i = ways.findIndex(({ type }) => offered.includes(type));
    next(i < 0 ? (false as never) : (ways.splice(i, 1)[0] as AnyAuthMethod));
  };
}

function attempt({ server, login, types, isTrusted, signal, silenceMs }: Attempt): Promise<[SFTPWrapper, Socket]> {
  signal.throwIfAborted();
  // Without `noDelay`, each small request waits for the one before it to be acknowledged.
  const socket = connect({ host: server.host, port: server.port ?? 22, noDelay: true });
  const client = new ssh2.Client();
  const stop = (): void => void client.emit("error", signal.reason);
  const giveUp = (reason: string) => (): void => void client.emit("error", new Error(reason));
  const timer = setTimeout(giveUp(`It did not answer within ${silenceMs / 1000} seconds.`), silenceMs);
  signal.addEventListener("abort", stop);
  return new Promise<[SFTPWrapper, Socket]>((resolve, reject) => {
    const fail = (error: Error): void => {
      reject(error);
      socket.destroy();
    };
    client
      .on("error", fail)
      .on("close", giveUp("It closed the connection."))
      .on("change password", giveUp("It says that the password has expired."))
      .on("ready", () =>
        client.sftp((error, sftp) => (error ? fail(error) : resolve([sftp.on("error", fail), socket]))),
      )
      .connect({
        sock: socket,
        username: server.user,
        algorithms: { serverHostKey: types.flatMap(algorithmsOf) as ServerHostKeyAlgorithm[] },
        // This is asked during the key exchange, before the user's name or any credential is sent.
        hostVerifier: (key: Buffer) => isTrusted(hostKeyOf(key)),
        authHandler: authentication(server.user, login),
        readyTimeout: 0,
        keepaliveInterval: KEEPALIVE_MS,
      });
  }).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  });
}

/**
 * A server has several host keys, and shows one in each handshake. So while a pinned key may be of a type that it has not
 * shown yet, it is asked again for the others.
 */
export async function connectSftp(
  alias: string,
  server: SftpConnection,
  secret: string,
  signal: AbortSignal,
  silenceMs: number,
): Promise<SftpChannel> {
  const login = sftpLoginFrom(secret, server.secret, ssh2.utils.parseKey);
  const redactor = new Redactor([secret, ...(login.password ? [login.password] : [])]);
  const redact = (text: string): string => redactor.redact(text);
  const pins = [server.hostKey].flat().flatMap(hostKeysIn);
  const isPinned = (type: string): boolean => pins.some((pin) => (pin.type ?? type) === type);
  const name = `The SFTP server ${alias} (${server.host}, port ${server.port ?? 22})`;
  const refused: HostKey[] = [];
  let types = HOST_KEY_TYPES.toSorted((a, b) => Number(isPinned(b)) - Number(isPinned(a)));
  for (;;) {
    let verdict: "trusted" | "refused" | undefined;
    const isTrusted = (key: HostKey): boolean => {
      verdict = pins.some(({ fingerprint }) => fingerprint === key.fingerprint) ? "trusted" : "refused";
      if (verdict === "refused") refused.push(key);
      return verdict === "trusted";
    };
    try {
      const [sftp, socket] = await attempt({ server, login, types, isTrusted, signal, silenceMs });
      return new SftpChannel(sftp, socket, redact, silenceMs);
    } catch (error) {
      signal.throwIfAborted();
      const others = types.filter((type) => type !== refused.at(-1)?.type);
      if (verdict === "refused" && others.length < types.length && others.some(isPinned)) types = others;
      else if (verdict !== "trusted" && refused.length > 0) throw mismatch(name, refused);
      else if ((error as { level?: string }).level === "client-authentication") throw refusal(name, server, login);
      else {
        // An error for several addresses has only a code.
        const { message, code = "" } = error as NodeJS.ErrnoException;
        throw new JobFailure("ConnectionError", `${name} cannot be used. ${redact(message || code)}`);
      }
    }
  }
}

function mismatch(name: string, shown: readonly HostKey[]): JobFailure {
  const keys = shown.map(({ type = "unknown", fingerprint }) => `${type} ${fingerprint}`).join(", ");
  return new JobFailure(
    "HostKeyMismatch",
    `${name} has no host key that is pinned, so no login was sent. It showed: ${keys}. ` +
      "If its owner confirms such a key, add that to the connection's `hostKey`.",
  );
}

function refusal(name: string, { user, secret }: SftpConnection, { key, password }: SftpLogin): JobFailure {
  const tried = [
    ...(key ? [`the key ${hostKeyOf(key.getPublicSSH()).fingerprint}`] : []),
    ...(password ? ["the password"] : []),
  ];
  return new JobFailure(
    "LoginRefused",
    `${name} did not let ${user} in with ${tried.join(" and ")} of the secret ${secret}. Check the \`user\` and the secret.`,
  );
}
