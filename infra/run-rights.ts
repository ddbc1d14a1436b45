import type { IProject } from "aws-cdk-lib/aws-codebuild";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IRole } from "aws-cdk-lib/aws-iam";
import { arnOf, dataPrefix, islandPrefix } from "../lib/aws/names.ts";
import type { Shared } from "./function.ts";

export interface IslandParts {
  island: string;
  machineRole: IRole;
  runner: IProject;
}

/** What it takes to start, advance and stop the runs of these islands. Closing one run may start the next in a queue. */
export function runRights({ site, storage }: Shared, islands: readonly IslandParts[]): PolicyStatement[] {
  const arns = (kind: string): string[] =>
    islands.map(({ island }) => arnOf(site, "states", `${kind}:${islandPrefix(site, island)}-*`));
  return [
    ...storage.records(),
    storage.objects(islands.map(({ island }) => dataPrefix(island))),
    new PolicyStatement({
      actions: ["states:CreateStateMachine", "states:StartExecution"],
      resources: arns("stateMachine"),
    }),
    new PolicyStatement({
      actions: ["states:DescribeExecution", "states:GetExecutionHistory", "states:StopExecution"],
      resources: arns("execution"),
    }),
    // A token is its own secret, and IAM has no resource for these actions.
    new PolicyStatement({ actions: ["states:SendTaskSuccess", "states:SendTaskFailure"], resources: ["*"] }),
    new PolicyStatement({
      actions: ["codebuild:BatchGetBuilds", "codebuild:StopBuild"],
      resources: islands.map(({ runner }) => runner.projectArn),
    }),
    new PolicyStatement({
      actions: ["iam:PassRole"],
      resources: islands.map(({ machineRole }) => machineRole.roleArn),
      conditions: { StringEquals: { "iam:PassedToService": "states.amazonaws.com" } },
    }),
  ];
}
