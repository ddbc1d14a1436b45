import { Token } from "aws-cdk-lib";
import type { Project } from "aws-cdk-lib/aws-codebuild";
import { CompositePrincipal, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { arnOf, exchangePrefix, functionName, islandPrefix, machineRoleName } from "../lib/aws/names.ts";
import type { IslandFunction } from "../lib/aws/names.ts";
import type { IslandConfig } from "../lib/config.ts";
import { functionRole, stepyardFunction } from "./function.ts";
import type { FunctionProps, Shared } from "./function.ts";
import { runRights } from "./run-rights.ts";
import { runnerProject } from "./runner.ts";

export interface IslandProps extends Shared, Partial<IslandConfig> {
  island: string;
}

/** A function's variables take 4 KB in all. */
const MOST_GRANT_BYTES = 3500;

/** One island's roles, functions and runner. */
export class Island extends Construct {
  readonly island: string;
  /** Users' scripts and expressions have this role. Grant it what the island's jobs need. */
  readonly jobRole: Role;
  /** The island's state machines have this role. It can call two functions and nothing else. */
  readonly machineRole: Role;
  readonly runner: Project;

  constructor(scope: Construct, id: string, props: IslandProps) {
    super(scope, id);
    const { site, storage, island, functions = {} } = props;
    this.island = island;
    const grants = checkedGrants(island, functions);
    const part = (
      entry: IslandFunction,
      settings: Pick<FunctionProps, "role" | "seconds" | "memoryMiB" | "variables">,
    ): string =>
      stepyardFunction(this, entry, { site, storage, entry, name: functionName(site, island, entry), ...settings })
        .functionArn;
    const invoke = (resources: string[]): PolicyStatement =>
      new PolicyStatement({ actions: ["lambda:InvokeFunction"], resources });

    const services = ["lambda", "codebuild"].map((service) => new ServicePrincipal(`${service}.amazonaws.com`));
    this.jobRole = new Role(this, "JobRole", { assumedBy: new CompositePrincipal(...services) });
    this.jobRole.addToPolicy(storage.objects([exchangePrefix(island)]));
    const worker = part("worker", { role: this.jobRole, seconds: 900, memoryMiB: 1024 });
    this.runner = runnerProject(this, { ...props, role: this.jobRole });

    const conditions = {
      StringEquals: { "aws:SourceAccount": site.account },
      ArnLike: { "aws:SourceArn": arnOf(site, "states", `stateMachine:${islandPrefix(site, island)}-*`) },
    };
    const assumedBy = new ServicePrincipal("states.amazonaws.com", { conditions });
    this.machineRole = new Role(this, "MachineRole", { roleName: machineRoleName(site, island), assumedBy });

    const role = functionRole(this, "ControlRole", [
      ...runRights(props, [this]),
      storage.objects([exchangePrefix(island)]),
      invoke([worker, ...Object.values(functions)]),
      new PolicyStatement({ actions: ["codebuild:StartBuild"], resources: [this.runner.projectArn] }),
    ]);
    const control = part("control", { role, seconds: 300, memoryMiB: 512 });
    const job = part("job", { role, seconds: 900, memoryMiB: 512, variables: { STEPYARD_FUNCTIONS: grants } });

    this.machineRole.addToPolicy(invoke([control, job]));
  }
}

function checkedGrants(island: string, functions: Record<string, string>): string {
  for (const [alias, arn] of Object.entries(functions)) {
    if (!Token.isUnresolved(arn) && !/^arn:[\w-]+:lambda:[\w-]+:\d{12}:function:[\w:$-]+$/.test(arn)) {
      throw new Error(`The function ${alias} of the island ${island} must be a Lambda function's ARN, not "${arn}".`);
    }
  }
  const grants = JSON.stringify(functions);
  if (grants.length > MOST_GRANT_BYTES) {
    throw new Error(
      `The functions of the island ${island} take ${grants.length} bytes; the limit is ${MOST_GRANT_BYTES}. Split the island.`,
    );
  }
  return grants;
}
