import middy from "@middy/core";
import httpHeaderNormalizer from "@middy/http-header-normalizer";
import httpRouter from "@middy/http-router";
import httpSecurityHeaders from "@middy/http-security-headers";
import type { APIGatewayProxyEventV2, Context } from "aws-lambda";
import { problemResponse } from "../lib/api/problem.ts";
import { ENDPOINTS, unknownRoute } from "../lib/api/router.ts";
import { serveRoute } from "../lib/api/serve.ts";
import type { Services } from "../lib/runs/services.ts";
import { onAws } from "./on-aws.ts";
import type { Handler } from "./on-aws.ts";
import { wire } from "./wiring.ts";

/** The REST API, behind an HTTP API that has already authorized the caller. */
export function apiHandler(services: Services): Handler {
  const routes = ENDPOINTS.map((endpoint) => ({
    method: endpoint.route.method,
    path: endpoint.route.path,
    handler: (event: APIGatewayProxyEventV2) => serveRoute(services, endpoint, event),
  }));
  const api = middy<APIGatewayProxyEventV2>({ timeoutEarlyInMillis: 0 })
    .use(httpHeaderNormalizer())
    .use(httpSecurityHeaders())
    .onError((request) => {
      request.response = problemResponse(request.error);
    })
    .handler(httpRouter({ routes, notFoundResponse: unknownRoute }));
  return (event) => api(event as APIGatewayProxyEventV2, {} as Context);
}

export const handler = onAws((platform) => apiHandler(wire(platform)));
