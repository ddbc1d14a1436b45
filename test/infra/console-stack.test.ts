import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { App, CfnParameter, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { CachePolicy, OriginRequestPolicy } from "aws-cdk-lib/aws-cloudfront";
import { AwsSolutionsChecks } from "cdk-nag";
import { expect, test } from "vitest";
import { Stepyard } from "../../infra/stepyard.ts";
import { contentPolicy } from "../../lib/base/console-hosting.ts";
import { synth } from "../support/stack.ts";

const site = { environment: "dev", partition: "aws", region: "eu-west-1", account: "123456789012" };
const COGNITO = "https://cognito-idp.us-east-2.amazonaws.com";
const jwt = { issuer: `${COGNITO}/us-east-2_AbC`, audience: ["web"], scope: "stepyard/api" };
const props = { islands: { test: {} }, jwt, console: { clientId: "web", scopes: ["email"] } };
const { stack, template, all } = synth(site, props);

const headersOf = (template) =>
  Object.values(template.findResources("AWS::CloudFront::ResponseHeadersPolicy"))[0].Properties
    .ResponseHeadersPolicyConfig.SecurityHeadersConfig;

test("the files come from a private bucket, and /v1 from the gateway for tokens, uncached", () => {
  const [{ DistributionConfig: config }] = all("AWS::CloudFront::Distribution");
  expect(config.CacheBehaviors).toMatchObject([
    {
      PathPattern: "/v1/*",
      AllowedMethods: expect.arrayContaining(["PUT", "PATCH", "POST", "DELETE"]),
      CachePolicyId: CachePolicy.CACHING_DISABLED.cachePolicyId,
      OriginRequestPolicyId: OriginRequestPolicy.ALL_VIEWER_EXCEPT_HOST_HEADER.originRequestPolicyId,
      Compress: false,
      ViewerProtocolPolicy: "https-only",
    },
  ]);
  const originOf = ({ TargetOriginId }) => JSON.stringify(config.Origins.find(({ Id }) => Id === TargetOriginId));
  expect(originOf(config.CacheBehaviors[0])).toContain("SApiJwt");
  expect(originOf(config.DefaultCacheBehavior)).toMatch(/SConsoleBucket.*OriginAccessControlId/);
  expect(config.CustomErrorResponses).toContainEqual({ ErrorCode: 404, ErrorCachingMinTTL: 0 });
  expect(all("AWS::S3::Bucket").map((each) => each.PublicAccessBlockConfiguration.BlockPublicPolicy)).toEqual([
    true,
    true,
  ]);
  expect(Object.keys(template.findOutputs("*")).join()).toContain("SConsoleUrl");
});

test("the page is told its issuer, client and scope", () => {
  const { outdir } = stack.node.root;
  const files = readdirSync(outdir, { recursive: true }).filter((name) => /^asset\.\w+\/config\.json$/.test(name));
  expect(files.map((name) => JSON.parse(readFileSync(join(outdir, name), "utf8")))).toEqual([
    { issuer: jwt.issuer, clientId: "web", scope: "openid stepyard/api email" },
  ]);
});

test("the policy is that of loopback, with the issuer's endpoints", () => {
  expect(headersOf(template)).toMatchObject({
    ContentSecurityPolicy: {
      ContentSecurityPolicy: contentPolicy([COGNITO, "https://*.auth.us-east-2.amazoncognito.com"]),
    },
    ContentTypeOptions: { Override: true },
    FrameOptions: { FrameOption: "DENY" },
    ReferrerPolicy: { ReferrerPolicy: "no-referrer" },
  });
  const own = synth(site, { ...props, console: { clientId: "web", origins: ["https://login.example.com"] } });
  expect(headersOf(own.template).ContentSecurityPolicy.ContentSecurityPolicy).toBe(
    contentPolicy([COGNITO, "https://login.example.com"]),
  );
});

test("the issuer and the client may be known only on deploying", () => {
  const own = new Stack(new App({ context: { "aws:cdk:bundling-stacks": [] } }), "Own");
  const [issuer, clientId] = ["Issuer", "Client"].map((id) => new CfnParameter(own, id).valueAsString);
  new Stepyard(own, "S", {
    ...props,
    environment: "own",
    jwt: { issuer, audience: [clientId] },
    console: { clientId },
  });
  const template = Template.fromStack(own);
  expect(headersOf(template).ContentSecurityPolicy.ContentSecurityPolicy["Fn::Join"][1]).toContainEqual({
    "Fn::Select": [2, { "Fn::Split": ["/", { Ref: "Issuer" }] }],
  });
  expect(JSON.stringify(template.findResources("Custom::CDKBucketDeployment"))).toMatch(/"Issuer".*"Client"/);
});

test.for([
  [{ jwt: undefined }, "console: It needs `jwt`"],
  [{ jwt: { ...jwt, issuer: "http://id.example.com" } }, "needs an https URL"],
  [{ console: { clientId: "other" } }, "console.clientId: Add it to `jwt.audience`"],
  [{ console: { clientId: "web", origins: ["https://a.example; script-src *"] } }, "This is not an origin"],
])("is refused: $1", ([wrong, message]) => {
  expect(() => synth(site, { ...props, ...wrong })).toThrow(message);
});

test("cdk-nag finds nothing", () => {
  expect(new AwsSolutionsChecks().validateScope(stack).violations).toEqual([]);
});
