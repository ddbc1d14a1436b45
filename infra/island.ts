import { Size } from "aws-cdk-lib";
import type { Project } from "aws-cdk-lib/aws-codebuild";
import { CompositePrincipal, PolicyStatement, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import type { IslandConfig } from "../lib/environment/config.ts";
import {
  arnOf,
  checkpointPrefix,
  codePrefix,
  environmentPrefix,
  exchangePrefix,
  functionName,
  islandPrefix,
  machineRoleName,
} from "../lib/environment/names.ts";
import type { IslandFunction } from "../lib/environment/names.ts";
import type { Variables } from "../lib/environment/variables.ts";
import type { JobRegistry } from "../lib/workers/registry.ts";
import { DataFunction, scriptFunction } from "./data.ts";
import { functionRole, stepyardFunction } from "./function.ts";
import type { FunctionProps, Shared } from "./function.ts";
import { runRights } from "./run-rights.ts";
import { runnerProject } from "./runner.ts";
import { ServiceJobs, servicesUsedBy } from "./service-jobs.ts";

export interface IslandProps extends Shared, Partial<IslandConfig> {
  island: string;
  jobTypes: JobRegistry;
  /** What each function that may start a run must be told. */
  forStarts: Variables;
}

/** One island's roles, functions and runner. */
export class Island extends Construct {
  readonly island: string;
  /** Users' scripts and expressions have this role. Grant it what the island's jobs need. */
  readonly jobRole: Role;
  /** The island's state machines have this role. It can call two functions and nothing else. */
  readonly machineRole: Role;
  /** Stepyard's `control` and `job` functions have this role. */
  readonly controlRole: Role;
  readonly runner: Project;
  /** Only if the island is granted something on another service. */
  readonly serviceJobs?: ServiceJobs;

  constructor(scope: Construct, id: string, props: IslandProps) {
    super(scope, id);
    const { site, storage, island, functions = {}, secrets = {}, hosts = [], pools = {}, connections = {} } = props;
    this.island = island;
    const part = (
      entry: IslandFunction,
      settings: Pick<FunctionProps, "role" | "seconds" | "memoryMiB" | "disk" | "variables">,
    ): string =>
      stepyardFunction(this, entry, { ...props, entry, name: functionName(site, island, entry), ...settings })
        .functionArn;
    const invoke = (resources: string[]): PolicyStatement =>
      new PolicyStatement({ actions: ["lambda:InvokeFunction"], resources });

    const services = ["lambda", "codebuild"].map((service) => new ServicePrincipal(`${service}.amazonaws.com`));
    this.jobRole = new Role(this, "JobRole", { assumedBy: new CompositePrincipal(...services) });
    this.jobRole.addToPolicy(
      storage.objects([exchangePrefix(island), checkpointPrefix(island), environmentPrefix(island)]),
    );
    this.jobRole.addToPolicy(storage.objects([codePrefix(island)], ["s3:GetObject"]));
    const resources = Object.values(secrets);
    if (resources.length > 0)
      this.jobRole.addToPolicy(new PolicyStatement({ actions: ["secretsmanager:GetSecretValue"], resources }));
    const forJobs = { STEPYARD_SECRETS: JSON.stringify(secrets), STEPYARD_HOSTS: JSON.stringify(hosts) };
    const used = servicesUsedBy(props, this.jobRole);
    if (used.length > 0)
      this.serviceJobs = new ServiceJobs(this, "Services", { ...props, jobRole: this.jobRole, used });
    const worker = part("worker", {
      role: this.jobRole,
      seconds: 900,
      memoryMiB: 1024,
      // An http job saves its answer there first.
      disk: Size.gibibytes(10),
      variables: { ...forJobs, ...this.serviceJobs?.variables, STEPYARD_BUCKETS: JSON.stringify(props.buckets ?? {}) },
    });
    const data = new DataFunction(this, "Data", { ...props, role: this.jobRole, variables: forJobs });
    const script = scriptFunction(this, { ...props, role: this.jobRole, variables: data.variables });
    this.runner = runnerProject(this, { ...props, role: this.jobRole, variables: data.variables });

    const conditions = {
      StringEquals: { "aws:SourceAccount": site.account },
      ArnLike: { "aws:SourceArn": arnOf(site, "states", `stateMachine:${islandPrefix(site, island)}-*`) },
    };
    const assumedBy = new ServicePrincipal("states.amazonaws.com", { conditions });
    this.machineRole = new Role(this, "MachineRole", { roleName: machineRoleName(site, island), assumedBy });

    const role = functionRole(this, "ControlRole", [
      ...runRights(props, [this]),
      storage.objects([exchangePrefix(island)]),
      invoke([worker, data.functionArn, script.functionArn, ...Object.values(functions)]),
      new PolicyStatement({ actions: ["codebuild:StartBuild"], resources: [this.runner.projectArn] }),
    ]);
    this.controlRole = role;
    const forControl = { ...props.forStarts, STEPYARD_POOLS: JSON.stringify(pools) };
    const control = part("control", { role, seconds: 300, memoryMiB: 512, variables: forControl });
    const job = part("job", {
      role,
      seconds: 900,
      memoryMiB: 512,
      variables: {
        ...forControl,
        STEPYARD_FUNCTIONS: JSON.stringify(functions),
        STEPYARD_CONNECTIONS: JSON.stringify(connections),
      },
    });

    this.machineRole.addToPolicy(invoke([control, job]));
  }
}
