import { Duration } from "aws-cdk-lib";
import { Match, Rule, Schedule } from "aws-cdk-lib/aws-events";
import type { RuleProps } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { BUILD_ENDED, EXECUTION_ENDED } from "../functions/events.ts";
import { arnOf, dataPrefix, exchangePrefix, sitePrefix } from "../lib/aws/names.ts";
import { functionRole, stepyardFunction } from "./function.ts";
import type { Shared } from "./function.ts";
import { answerTokens } from "./island.ts";
import type { Island } from "./island.ts";

/** Hears that an execution or a build has ended. Those events may be lost, so it also sweeps. */
export class Watcher extends Construct {
  constructor(scope: Construct, id: string, shared: Shared, islands: ReadonlyMap<string, Island>) {
    super(scope, id);
    const { site, storage } = shared;
    const runners = [...islands.values()].map(({ runner }) => runner);
    const role = functionRole(this, "Role", [
      ...storage.records(),
      storage.objects([...islands.keys()].flatMap((island) => [dataPrefix(island), exchangePrefix(island)])),
      // Without this, S3 would call a missing result AccessDenied.
      new PolicyStatement({ actions: ["s3:ListBucket"], resources: [storage.bucket.bucketArn] }),
      answerTokens(),
      new PolicyStatement({
        actions: ["states:DescribeExecution", "states:GetExecutionHistory", "states:StopExecution"],
        resources: [arnOf(site, "states", `execution:${sitePrefix(site)}-*`)],
      }),
      new PolicyStatement({
        actions: ["codebuild:BatchGetBuilds", "codebuild:StopBuild"],
        resources: runners.map(({ projectArn }) => projectArn),
      }),
    ]);
    const handler = stepyardFunction(this, "Function", {
      ...shared,
      entry: "events",
      role,
      seconds: 280,
      memoryMiB: 512,
    });
    const rule = (name: string, props: RuleProps): Rule =>
      new Rule(this, name, { ...props, targets: [new LambdaFunction(handler)] });
    const pattern = (
      { source, type }: { source: string; type: string },
      detail: Record<string, unknown>,
    ): RuleProps => ({
      eventPattern: { source: [source], detailType: [type], detail },
    });

    const machines = Match.prefix(arnOf(site, "states", `stateMachine:${sitePrefix(site)}-`));
    rule("ExecutionEnded", pattern(EXECUTION_ENDED, { status: EXECUTION_ENDED.statuses, stateMachineArn: machines }));
    rule(
      "BuildEnded",
      pattern(BUILD_ENDED, {
        "build-status": BUILD_ENDED.statuses,
        "project-name": runners.map(({ projectName }) => projectName),
      }),
    );
    rule("Sweep", { schedule: Schedule.rate(Duration.minutes(5)) });
  }
}
