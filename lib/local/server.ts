import type { Server } from "node:http";
import { apiHandler } from "../../functions/api.ts";
import type { HttpResponse } from "../api/problem.ts";
import { fromHandler } from "./aws/lambda.ts";
import { listenOnLoopback } from "./loopback.ts";
import type { ApiCall } from "./loopback.ts";
import type { Runtime } from "./runtime.ts";

/** Does for the API function what API Gateway does on AWS, with tokens in place of IAM. */
export function startServer({ services, clock }: Runtime, port: number, ...tokens: string[]): Promise<Server> {
  const handler = fromHandler(apiHandler(services));
  const api = async (call: ApiCall): Promise<HttpResponse> => {
    const event = JSON.stringify(eventOf(call));
    const { failed, payload } = await clock.hold(() => handler(event));
    if (failed) throw new Error(payload);
    return JSON.parse(payload) as HttpResponse;
  };
  const tokenRemedy = "Open the link that `stepyard serve` printed, or send its token as Authorization: Bearer TOKEN.";
  return listenOnLoopback({ port, tokens, tokenRemedy, api });
}

/** The request as an HTTP API hands it to a function, in payload format 2.0. */
function eventOf({ method, url: { pathname, searchParams }, headers, body }: ApiCall): object {
  return {
    version: "2.0",
    headers,
    queryStringParameters: Object.fromEntries(
      [...searchParams.keys()].map((name) => [name, searchParams.getAll(name).join(",")]),
    ),
    requestContext: { authorizer: { holdsLocalToken: true }, http: { method, path: pathname } },
    body: body.toString("base64"),
    isBase64Encoded: true,
  };
}
