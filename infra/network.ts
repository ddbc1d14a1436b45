import { Token } from "aws-cdk-lib";
import { Effect, Policy, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { Role } from "aws-cdk-lib/aws-iam";
import type { IConstruct } from "constructs";
import { arnOf } from "../lib/environment/names.ts";
import type { Site } from "../lib/environment/names.ts";
import { networkSchema } from "../lib/environment/network.ts";
import type { Network } from "../lib/environment/network.ts";

const ec2 = (...actions: string[]): string[] => actions.map((action) => `ec2:${action}`);

const LOOKING = ec2(
  "DescribeNetworkInterfaces",
  "DescribeSubnets",
  "DescribeSecurityGroups",
  "DescribeDhcpOptions",
  "DescribeVpcs",
);
const CHANGING = ec2(
  "CreateNetworkInterface",
  "DeleteNetworkInterface",
  "AssignPrivateIpAddresses",
  "UnassignPrivateIpAddresses",
);

/** An id may be another construct's, and so be known only on deploying. */
export function networkProblems(network: Network): string[] {
  return (networkSchema.safeParse(network, { reportInput: true }).error?.issues ?? [])
    .filter(({ code, input }) => code !== "invalid_format" || !Token.isUnresolved(input))
    .map(({ path, message }) => `${["network", ...path].join(".")}: ${message.replace("\n", " ")}`);
}

/** Lambda and CodeBuild make their network interfaces with the job role. Whatever is put in the VPC must wait for this. */
export function networkRights(role: Role, site: Site, { vpc, subnets }: Network): IConstruct {
  const arn = (resource: string): string => arnOf(site, "ec2", resource);
  const statements = [
    new PolicyStatement({ actions: LOOKING, resources: ["*"] }),
    // Lambda first tries these out on no interface in particular, where there is no VPC to compare.
    new PolicyStatement({
      actions: CHANGING,
      resources: ["*"],
      conditions: { ArnEqualsIfExists: { "ec2:Vpc": arn(`vpc/${vpc}`) } },
    }),
    new PolicyStatement({
      actions: ec2("CreateNetworkInterfacePermission"),
      resources: [arn("network-interface/*")],
      conditions: {
        StringEquals: { "ec2:AuthorizedService": "codebuild.amazonaws.com" },
        ArnEquals: { "ec2:Subnet": subnets.map((subnet) => arn(`subnet/${subnet}`)) },
      },
    }),
    // Only a call from a function's own code has this key.
    new PolicyStatement({
      effect: Effect.DENY,
      actions: [...LOOKING, ...CHANGING],
      resources: ["*"],
      conditions: { Null: { "lambda:SourceFunctionArn": "false" } },
    }),
  ];
  return role.node.tryFindChild("Network") ?? new Policy(role, "Network", { roles: [role], statements });
}
