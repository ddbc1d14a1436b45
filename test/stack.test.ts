import { App, Stack } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { describe, expect, test, vi } from "vitest";
import { Stepyard } from "../infra/stepyard.ts";
import { compileFor } from "../lib/catalog/examine.ts";
import { machineOf } from "../lib/catalog/machine.ts";
import { examined, job, pipelineOf } from "./support/pipelines.ts";

const site = { environment: "dev", partition: "aws", region: "eu-west-1", account: "123456789012" };
const CHECKS = "arn:aws:lambda:eu-west-1:123456789012:function:checks";

function synth(islands) {
  const app = new App({ context: { "@aws-cdk/core:enablePartitionLiterals": true } });
  const stack = new Stack(app, "Stack", { env: site });
  new Stepyard(stack, "S", { environment: "dev", islands });
  return Template.fromStack(stack);
}

const template = synth({ test: { functions: { checks: CHECKS } }, other: {} });
const all = (type) => Object.values(template.findResources(type)).map(({ Properties }) => Properties);
const statementsOf = (role) =>
  all("AWS::IAM::Policy")
    .filter(({ Roles }) => Roles[0].Ref.startsWith(role))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

test("the table can be restored, and outlives the stack with the bucket", () => {
  const Properties = {
    BillingMode: "PAY_PER_REQUEST",
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
  };
  template.hasResource("AWS::DynamoDB::Table", { DeletionPolicy: "Retain", Properties: Match.objectLike(Properties) });
  template.hasResource("AWS::S3::Bucket", { DeletionPolicy: "Retain" });
  template.resourceCountIs("AWS::Events::EventBus", 1);
});

test("every route needs IAM, and every function runs on Node 24", () => {
  expect(all("AWS::ApiGatewayV2::Route").map(({ AuthorizationType }) => AuthorizationType)).toEqual(["AWS_IAM"]);
  expect(new Set(all("AWS::Lambda::Function").map(({ Runtime }) => Runtime))).toEqual(new Set(["nodejs24.x"]));
});

test("a machine names only functions and a role that the stack makes", () => {
  const { pipeline } = examined(pipelineOf([job("a")]));
  const named = new Set(compileFor(site, pipeline).definition.match(/(?<=:function:)[\w-]+/g));
  expect(all("AWS::Lambda::Function").map(({ FunctionName }) => FunctionName)).toEqual(
    expect.arrayContaining([...named]),
  );
  expect(named.size).toBe(2);
  const { roleArn } = machineOf(site, { pipeline, item: { version: 1 } });
  expect(all("AWS::IAM::Role").map(({ RoleName }) => RoleName)).toContain(roleArn.split("/")[1]);
});

describe("islands", () => {
  test("a job role reaches neither the table, the history nor another island", () => {
    const statements = statementsOf("SIslandtestJobRole");
    expect(new Set(statements.flatMap(({ Action }) => [Action].flat().map((action) => action.split(":")[0])))).toEqual(
      new Set(["s3", "logs"]),
    );
    const onOwnBucket = statements.filter(({ Resource }) => JSON.stringify(Resource).includes("StorageBucket"));
    expect(onOwnBucket.map(({ Resource }) => Resource["Fn::Join"][1][1])).toEqual(["/exchange/test/*"]);
  });

  test("only its own island may call a granted function", () => {
    expect(JSON.stringify(statementsOf("SIslandtestControlRole"))).toContain(CHECKS);
    expect(JSON.stringify(statementsOf("SIslandother"))).not.toContain(CHECKS);
  });

  test("a grant must be an ARN", () => {
    expect(() => synth({ test: { functions: { checks: "./checks.mjs" } } })).toThrow("must be a Lambda function's ARN");
  });
});

test("no role can update a machine or write to IAM", () => {
  const actions = statementsOf("S").flatMap(({ Action }) => Action);
  expect(new Set(actions.filter((action) => /^iam:|UpdateStateMachine|^states:\*/.test(action)))).toEqual(
    new Set(["iam:PassRole"]),
  );
});

test("each bundled function loads, and starts from the variables that the stack gives it", async () => {
  for (const { Handler, Environment } of all("AWS::Lambda::Function")) {
    for (const [name, value] of Object.entries(Environment.Variables))
      vi.stubEnv(name, typeof value === "string" ? value : "name");
    const { handler } = await import(/* @vite-ignore */ `../dist/functions/${Handler.replace(".handler", ".mjs")}`);
    const answer = await handler({
      version: "2.0",
      headers: {},
      requestContext: { http: { method: "GET", path: "/v1/openapi.json" } },
    }).catch((error) => error);
    // The others refuse the event itself, which they read only once their variables have been accepted.
    if (Handler === "api.handler") expect(answer.statusCode).toBe(403);
    else
      expect(answer.issues.map(({ path }) => path[0])).toEqual(
        expect.arrayContaining([expect.stringMatching(/^(op|step|island|source)$/)]),
      );
    vi.unstubAllEnvs();
  }
});
