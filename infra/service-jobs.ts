import { Stack, Validations } from "aws-cdk-lib";
import { PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { CfnStateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import { serviceMachine } from "../lib/core/compiler/service-machine.ts";
import type { SyncTask } from "../lib/core/compiler/service-machine.ts";
import { arnOf, functionArn, serviceMachineName } from "../lib/environment/names.ts";
import type { Variables } from "../lib/environment/variables.ts";
import { allow } from "../lib/job-kit/services/needs.ts";
import type { Right, ServiceRights } from "../lib/job-kit/services/needs.ts";
import type { IslandProps } from "./island.ts";

/** What an island needs on each service that it is granted something on. */
export type UsedService = ServiceRights & { task?: SyncTask };

export function servicesUsedBy(props: IslandProps, jobRole: Role): UsedService[] {
  return props.jobTypes.serviceNeeds.flatMap((needs) => {
    const rights = needs.rightsOf({ site: props.site, config: props, jobRole: jobRole.roleArn });
    return rights ? [{ ...rights, task: needs.task }] : [];
  });
}

/** Rights that differ only in their resources become one statement, since a role's policies are limited in size. */
function statementsOf(rights: readonly Right[]): PolicyStatement[] {
  const merged = new Map<string, Right>();
  for (const right of rights) {
    const key = JSON.stringify([right.actions, right.conditions]);
    merged.set(key, { ...right, resources: [...new Set([...(merged.get(key)?.resources ?? []), ...right.resources])] });
  }
  return [...merged.values()].map((right) => new PolicyStatement(right));
}

/** The machine that runs an island's jobs on other AWS services. */
export class ServiceJobs extends Construct {
  readonly machineArn: string;
  /** What the worker must be told to drive it. */
  readonly variables: Variables;

  constructor(scope: Construct, id: string, props: IslandProps & { jobRole: Role; used: readonly UsedService[] }) {
    super(scope, id);
    const { site, island, jobRole, jobTypes, used, buckets = {}, connections = {} } = props;
    const tasks = used.flatMap(({ task }) => task ?? []);
    const grants = Object.entries(props).filter(([key]) => Object.hasOwn(jobTypes.serviceGrants.shape, key));
    const name = serviceMachineName(site, island);
    const worker = functionArn(site, island, "worker");
    this.machineArn = arnOf(site, "states", `stateMachine:${name}`);
    this.variables = {
      STEPYARD_SERVICES: JSON.stringify(Object.fromEntries(grants)),
      STEPYARD_BUCKETS: JSON.stringify(buckets),
      STEPYARD_CONNECTIONS: JSON.stringify(connections),
      STEPYARD_JOB_ROLE: jobRole.roleArn,
    };

    const from = (arns: string[]): Record<string, unknown> => ({
      StringEquals: { "aws:SourceAccount": site.account },
      ArnLike: { "aws:SourceArn": arns },
    });
    const role = new Role(this, "Role", {
      assumedBy: new ServicePrincipal("states.amazonaws.com", { conditions: from([this.machineArn]) }),
    });
    role.addToPolicy(new PolicyStatement({ actions: ["lambda:InvokeFunction"], resources: [worker] }));
    const assumesJobRole = tasks.some(({ asJobRole }) => asJobRole);
    const ofMachine = [
      ...used.flatMap(({ machine = [] }) => machine),
      ...allow("sts", "AssumeRole", assumesJobRole ? [jobRole.roleArn] : []),
    ];
    for (const statement of statementsOf(ofMachine)) role.addToPolicy(statement);
    for (const statement of statementsOf(used.flatMap(({ job = [] }) => job))) jobRole.addToPolicy(statement);

    const trusted = [
      ...(assumesJobRole ? [role] : []),
      ...used.flatMap(({ trusted }) =>
        trusted ? [new ServicePrincipal(trusted.principal, { conditions: from(trusted.sourceArns) })] : [],
      ),
    ];
    for (const principal of trusted)
      jobRole.assumeRolePolicy?.addStatements(
        new PolicyStatement({ actions: ["sts:AssumeRole"], principals: [principal] }),
      );

    const definition = serviceMachine({ worker, jobRole: jobRole.roleArn, partition: site.partition, tasks });
    const machine = new CfnStateMachine(this, "Machine", {
      stateMachineName: name,
      roleArn: role.roleArn,
      definitionString: Stack.of(this).toJsonString(definition),
    });
    // The role's policy must be there first.
    machine.node.addDependency(role);
    const reason = "The execution's own history holds all that logs or traces would, and each step's log points to it.";
    for (const rule of ["SF1", "SF2"]) Validations.of(machine).acknowledge({ id: `AwsSolutions-${rule}`, reason });
  }
}
