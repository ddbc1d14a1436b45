import { fileURLToPath } from "node:url";
import { Duration, Fn, RemovalPolicy, Stack, Token } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import {
  AllowedMethods,
  CachePolicy,
  Distribution,
  HeadersFrameOption,
  HeadersReferrerPolicy,
  OriginRequestPolicy,
  ResponseHeadersPolicy,
  S3OriginAccessControl,
  ViewerProtocolPolicy,
} from "aws-cdk-lib/aws-cloudfront";
import { HttpOrigin, S3BucketOrigin } from "aws-cdk-lib/aws-cloudfront-origins";
import type { SingletonFunction } from "aws-cdk-lib/aws-lambda";
import { BlockPublicAccess, Bucket, BucketEncryption } from "aws-cdk-lib/aws-s3";
import { BucketDeployment, CacheControl, Source } from "aws-cdk-lib/aws-s3-deployment";
import { Construct } from "constructs";
import { COGNITO_ISSUER, contentPolicy, SETTINGS_FILE } from "../lib/base/console-hosting.ts";
import type { IssuerSettings } from "../lib/base/console-hosting.ts";
import { sitePrefix } from "../lib/environment/names.ts";
import type { Site } from "../lib/environment/names.ts";
import { acknowledgeExceptions } from "./exceptions.ts";
import { functionRole, logGroup } from "./function.ts";
import type { ConsoleProps, JwtProps } from "./props.ts";

const PAGES = fileURLToPath(new URL("../dist/console", import.meta.url));

/** CloudFront keeps these for ten seconds unless told otherwise, and one caller's error is not another's. */
const CACHED_ERRORS = [404, 414, 500, 501, 502, 503, 504];

/** CDK makes one copying function in a stack for each size. An unusual size keeps this one, and its role, apart. */
const COPIER_MIB = 448;

interface HostedConsoleProps extends ConsoleProps {
  site: Site;
  jwt: JwtProps;
  jwtApi: HttpApi;
}

function hostOf(url: string): string {
  return Token.isUnresolved(url) ? Fn.select(2, Fn.split("/", url)) : new URL(url).host;
}

/** Cognito hands out tokens at the pool's domain, which the issuer does not tell. An unresolved issuer may be a pool. */
function issuerOrigins({ site, jwt: { issuer }, origins }: HostedConsoleProps): string[] {
  const region = Token.isUnresolved(issuer) ? site.region : COGNITO_ISSUER.exec(issuer)?.[1];
  return [`https://${hostOf(issuer)}`, ...(origins ?? (region ? [`https://*.auth.${region}.amazoncognito.com`] : []))];
}

/** The console's files and the gateway for tokens, under one origin. */
export class HostedConsole extends Construct {
  /** The address that the issuer must allow as the way back from signing in and out. */
  readonly url: string;

  constructor(scope: Construct, id: string, props: HostedConsoleProps) {
    super(scope, id);
    const { site, jwtApi } = props;
    // CloudFront's names are shared by all Regions.
    const name = `${sitePrefix(site)}-${site.region}`;
    const bucket = new Bucket(this, "Bucket", {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      encryption: BucketEncryption.S3_MANAGED,
      enforceSSL: true,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const originAccessControl = new S3OriginAccessControl(this, "Access", { originAccessControlName: name });
    const responseHeadersPolicy = this.headers(name, issuerOrigins(props));
    const distribution = new Distribution(this, "Distribution", {
      comment: `The console of ${name}`,
      defaultRootObject: "index.html",
      defaultBehavior: {
        origin: S3BucketOrigin.withOriginAccessControl(bucket, { originAccessControl }),
        viewerProtocolPolicy: ViewerProtocolPolicy.REDIRECT_TO_HTTPS,
        responseHeadersPolicy,
      },
      additionalBehaviors: {
        "/v1/*": {
          origin: new HttpOrigin(hostOf(jwtApi.apiEndpoint)),
          viewerProtocolPolicy: ViewerProtocolPolicy.HTTPS_ONLY,
          allowedMethods: AllowedMethods.ALLOW_ALL,
          // Only with the cache off does this policy pass Authorization on. The gateway needs its own Host.
          cachePolicy: CachePolicy.CACHING_DISABLED,
          originRequestPolicy: OriginRequestPolicy.ALL_VIEWER_EXCEPT_HOST_HEADER,
          // Compressing would weaken the ETag that If-Match must repeat.
          compress: false,
          responseHeadersPolicy,
        },
      },
      errorResponses: CACHED_ERRORS.map((httpStatus) => ({ httpStatus, ttl: Duration.seconds(0) })),
    });
    this.upload(bucket, props);
    this.url = `https://${distribution.distributionDomainName}/`;
  }

  private headers(name: string, origins: readonly string[]): ResponseHeadersPolicy {
    return new ResponseHeadersPolicy(this, "Headers", {
      responseHeadersPolicyName: name,
      securityHeadersBehavior: {
        contentSecurityPolicy: { contentSecurityPolicy: contentPolicy(origins), override: true },
        contentTypeOptions: { override: true },
        frameOptions: { frameOption: HeadersFrameOption.DENY, override: true },
        referrerPolicy: { referrerPolicy: HeadersReferrerPolicy.NO_REFERRER, override: true },
        strictTransportSecurity: { accessControlMaxAge: Duration.days(365), override: true },
      },
    });
  }

  private upload(bucket: Bucket, { jwt, clientId, scopes = [] }: HostedConsoleProps): void {
    const scope = [...new Set(["openid", ...(jwt.scope === undefined ? [] : [jwt.scope]), ...scopes])].join(" ");
    const settings: IssuerSettings = { issuer: jwt.issuer, clientId, scope };
    const logs = logGroup(this, "FilesLogs");
    const role = functionRole(this, "FilesRole", []);
    logs.grantWrite(role);
    const files = new BucketDeployment(this, "Files", {
      destinationBucket: bucket,
      sources: [Source.asset(PAGES), Source.jsonData(SETTINGS_FILE, settings)],
      // Each visit asks whether a file has changed, so a deployment needs no invalidation.
      cacheControl: [CacheControl.noCache()],
      // A bucket can be deleted only when it is empty.
      retainOnDelete: false,
      memoryLimit: COPIER_MIB,
      role,
      logGroup: logs,
    });
    // CDK puts the function itself at the top of the stack, out of this construct.
    const copier = files.node.findChild("CustomResourceHandler") as SingletonFunction;
    acknowledgeExceptions(Stack.of(this).node.findChild(copier.constructName));
  }
}
