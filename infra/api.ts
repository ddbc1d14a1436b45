import { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import { Construct } from "constructs";
import { sitePrefix } from "../lib/aws/names.ts";
import { functionRole, stepyardFunction } from "./function.ts";
import type { Shared } from "./function.ts";
import type { Island } from "./island.ts";
import { runRights } from "./run-rights.ts";
import type { ScheduleAlarms } from "./schedule-alarms.ts";

/** The REST API. Every call must be signed by a caller who has execute-api:Invoke on it. */
export class Api extends Construct {
  readonly httpApi: HttpApi;

  constructor(
    scope: Construct,
    id: string,
    shared: Shared,
    islands: ReadonlyMap<string, Island>,
    alarms: ScheduleAlarms,
  ) {
    super(scope, id);
    const { site } = shared;
    const role = functionRole(this, "Role", [...runRights(shared, [...islands.values()]), ...alarms.rights]);
    const variables = { STEPYARD_ISLANDS: JSON.stringify([...islands.keys()]) };
    const handler = stepyardFunction(this, "Function", {
      ...shared,
      entry: "api",
      role,
      seconds: 29,
      memoryMiB: 1024,
      variables,
    });
    this.httpApi = new HttpApi(this, "Http", {
      apiName: sitePrefix(site),
      defaultAuthorizer: new HttpIamAuthorizer(),
      defaultIntegration: new HttpLambdaIntegration("Function", handler),
    });
  }
}
