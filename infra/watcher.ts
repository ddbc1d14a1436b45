import { Duration } from "aws-cdk-lib";
import { Match, Rule, Schedule } from "aws-cdk-lib/aws-events";
import type { RuleProps } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { BUILD_ENDED, EXECUTION_ENDED } from "../functions/events.ts";
import { arnOf, eventsFunctionName, exchangePrefix, sitePrefix } from "../lib/aws/names.ts";
import { functionRole, stepyardFunction } from "./function.ts";
import type { Shared } from "./function.ts";
import type { Island } from "./island.ts";
import { runRights } from "./run-rights.ts";
import type { ScheduleAlarms } from "./schedule-alarms.ts";

/** Hears that an execution or a build has ended. Those events may be lost, so it also sweeps. */
export class Watcher extends Construct {
  constructor(
    scope: Construct,
    id: string,
    shared: Shared,
    islands: ReadonlyMap<string, Island>,
    alarms: ScheduleAlarms,
  ) {
    super(scope, id);
    const { site, storage } = shared;
    const runners = [...islands.values()].map(({ runner }) => runner);
    const role = functionRole(this, "Role", [
      ...runRights(shared, [...islands.values()]),
      ...alarms.rights,
      storage.objects([...islands.keys()].map(exchangePrefix)),
      // Without this, S3 would call a missing result AccessDenied.
      new PolicyStatement({ actions: ["s3:ListBucket"], resources: [storage.bucket.bucketArn] }),
    ]);
    const handler = stepyardFunction(this, "Function", {
      ...shared,
      entry: "events",
      name: eventsFunctionName(site),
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
