import { existsSync } from "node:fs";
import { ApiClient } from "../../../api/contract/client.ts";
import { badInput } from "./failures.ts";
import { HttpWire } from "./http-wire.ts";

export interface RemoteOptions {
  url?: string;
  json?: boolean;
}

export interface ReadOptions extends RemoteOptions {
  data?: string;
}

const DEFAULT_DATA = ".stepyard";
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const EXECUTE_API = /\.execute-api\.([a-z0-9-]+)\.(vpce\.)?amazonaws\.com(\.cn)?$/;

/** No message repeats the text, which may hold a password. */
function addressOf(text: string | undefined): URL {
  const remedy = "Give --url or STEPYARD_URL, like http://127.0.0.1:4780 or https://api.example.com.";
  if (!text) throw badInput("url", "The address of the API is missing.", remedy);
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol))
    throw badInput("url", "The address of the API is not an http or https URL.", remedy);
  if (url.username || url.password || url.search || url.hash)
    throw badInput("url", "The address of the API may not hold a user, a password, a query or a fragment.", remedy);
  if (url.protocol === "http:" && !LOOPBACK.test(url.hostname))
    throw badInput("url", `Credentials are not sent to ${url.host} over plain http.`, "Use https.");
  return url;
}

/** For a command that only reads runs, which a data folder can answer as well as a server. */
export async function connectToRead({ url, data }: ReadOptions): Promise<ApiClient> {
  if (url !== undefined && data !== undefined) throw badInput("usage", "Both --url and --data are given.", "Give one.");
  const hasUrl = url !== undefined || Boolean(process.env.STEPYARD_URL);
  const folder = data ?? (!hasUrl && existsSync(DEFAULT_DATA) ? DEFAULT_DATA : undefined);
  if (folder !== undefined) return new ApiClient(await (await import("./data-folder.ts")).openDataFolder(folder));
  if (hasUrl) return connect({ url });
  const remedy = "Give --url or STEPYARD_URL, or --data with a folder that `stepyard run --data` or `serve` wrote.";
  throw badInput("url", `There are no runs to read: no API is named, and there is no ${DEFAULT_DATA} here.`, remedy);
}

export async function connect(options: RemoteOptions): Promise<ApiClient> {
  return new ApiClient(await wireTo(options));
}

/** Chooses the API, and how to prove who is calling: by a token if there is one, else by an AWS signature. */
export async function wireTo({ url }: RemoteOptions): Promise<HttpWire> {
  const { env } = process;
  const base = addressOf(url ?? env.STEPYARD_URL);
  const token = env.STEPYARD_TOKEN?.trim();
  if (token)
    return new HttpWire(base, ({ headers }) => Promise.resolve({ ...headers, authorization: `Bearer ${token}` }));
  if (base.protocol === "http:")
    throw badInput("token", "A local server needs its token.", "Set STEPYARD_TOKEN to what `stepyard serve` printed.");

  const region = EXECUTE_API.exec(base.hostname)?.[1] ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION);
  if (!region) {
    const remedy = "Set AWS_REGION to sign with AWS credentials, or STEPYARD_TOKEN to send a token.";
    throw badInput("region", `The name ${base.hostname} does not tell the API's region.`, remedy);
  }
  const sign = (await import("../../../aws/signing.ts")).signer(region);
  return new HttpWire(base, (request) =>
    sign(request).catch(({ message }: Error) => {
      const remedy = "Set AWS_PROFILE or sign in to AWS, or set STEPYARD_TOKEN to send a token.";
      throw badInput("credentials", `The request cannot be signed: ${message}`, remedy);
    }),
  );
}
