import { PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { CfnScheduleGroup } from "aws-cdk-lib/aws-scheduler";
import { Construct } from "constructs";
import { alarmRoleName, arnOf, eventsFunctionName, sitePrefix } from "../lib/environment/names.ts";
import type { Site } from "../lib/environment/names.ts";

/** The Scheduler group in which each pipeline's next tick is set, and the role with which it rings the events function. */
export class ScheduleAlarms extends Construct {
  /** What a function needs to set them. */
  readonly rights: PolicyStatement[];

  constructor(scope: Construct, id: string, site: Site) {
    super(scope, id);
    const group = new CfnScheduleGroup(this, "Group", { name: sitePrefix(site) });
    const conditions = { StringEquals: { "aws:SourceAccount": site.account, "aws:SourceArn": group.attrArn } };
    const role = new Role(this, "Role", {
      roleName: alarmRoleName(site),
      assumedBy: new ServicePrincipal("scheduler.amazonaws.com", { conditions }),
    });
    role.addToPolicy(
      new PolicyStatement({
        actions: ["lambda:InvokeFunction"],
        resources: [arnOf(site, "lambda", `function:${eventsFunctionName(site)}`)],
      }),
    );
    this.rights = [
      new PolicyStatement({
        actions: ["scheduler:CreateSchedule", "scheduler:UpdateSchedule", "scheduler:DeleteSchedule"],
        resources: [arnOf(site, "scheduler", `schedule/${sitePrefix(site)}/*`)],
      }),
      new PolicyStatement({
        actions: ["iam:PassRole"],
        resources: [role.roleArn],
        conditions: { StringEquals: { "iam:PassedToService": "scheduler.amazonaws.com" } },
      }),
    ];
  }
}
