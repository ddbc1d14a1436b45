import { BuildSpec, ComputeType, LinuxBuildImage, Project, Source } from "aws-cdk-lib/aws-codebuild";
import type { ISource } from "aws-cdk-lib/aws-codebuild";
import type { Role } from "aws-cdk-lib/aws-iam";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import type { Construct } from "constructs";
import type { Variables } from "../functions/on-aws.ts";
import { runnerName } from "../lib/aws/names.ts";
import { BUNDLES, logGroup } from "./function.ts";
import type { Shared } from "./function.ts";
import { variablesOf } from "./variables.ts";

export interface RunnerProps extends Shared {
  island: string;
  role: Role;
  variables: Variables;
  /** The folder in which scripts start. Absent: an empty one. @example "./scripts" */
  scripts?: string;
}

/** The CodeBuild project on which an island's scripts run. */
export function runnerProject(scope: Construct, props: RunnerProps): Project {
  const sourceOf = (id: string, path: string, identifier?: string): ISource => {
    const asset = new Asset(scope, id, { path });
    return Source.s3({ bucket: asset.bucket, path: asset.s3ObjectKey, identifier });
  };
  const folder = props.scripts ? "$CODEBUILD_SRC_DIR_scripts" : "$(mktemp -d)";
  return new Project(scope, "Runner", {
    projectName: runnerName(props.site, props.island),
    role: props.role,
    source: sourceOf("RunnerCode", BUNDLES),
    secondarySources: props.scripts ? [sourceOf("Scripts", props.scripts, "scripts")] : [],
    environment: { buildImage: LinuxBuildImage.STANDARD_7_0, computeType: ComputeType.SMALL },
    environmentVariables: Object.fromEntries(
      Object.entries({ ...variablesOf(scope, props), ...props.variables }).map(([name, value]) => [name, { value }]),
    ),
    buildSpec: BuildSpec.fromObject({
      version: "0.2",
      phases: { install: { "runtime-versions": { nodejs: 22 } }, build: { commands: [`node runner.mjs "${folder}"`] } },
    }),
    logging: { cloudWatch: { logGroup: logGroup(scope, "RunnerLogs") } },
    grantReportGroupPermissions: false,
  });
}
