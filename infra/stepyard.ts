import { CfnOutput, Stack } from "aws-cdk-lib";
import { Construct } from "constructs";
import type { Site } from "../lib/aws/names.ts";
import type { IslandConfig } from "../lib/config.ts";
import { Api } from "./api.ts";
import { Island } from "./island.ts";
import { ScheduleAlarms } from "./schedule-alarms.ts";
import { Storage } from "./storage.ts";
import { Watcher } from "./watcher.ts";

export interface StepyardProps {
  /** Part of every name, so that environments can share an account. @example "dev" */
  environment: string;
  /** @example { finance: { functions: { "order-checks": "arn:aws:lambda:..." } } } */
  islands: Record<string, Partial<IslandConfig>>;
}

/** One environment of Stepyard. The state machines are not here: publishing a pipeline makes its own. */
export class Stepyard extends Construct {
  readonly storage: Storage;
  readonly islands: ReadonlyMap<string, Island>;
  readonly api: Api;

  constructor(scope: Construct, id: string, { environment, islands }: StepyardProps) {
    super(scope, id);
    if (Object.keys(islands).length === 0) throw new Error(`The environment ${environment} needs at least one island.`);
    const { partition, region, account } = Stack.of(this);
    const site: Site = { environment, partition, region, account };
    this.storage = new Storage(this, "Storage", site);
    const shared = { site, storage: this.storage };
    this.islands = new Map(
      Object.entries(islands).map(([island, config]) => [
        island,
        new Island(this, `Island-${island}`, { ...shared, ...config, island }),
      ]),
    );
    const alarms = new ScheduleAlarms(this, "ScheduleAlarms", site);
    this.api = new Api(this, "Api", shared, this.islands, alarms);
    new Watcher(this, "Watcher", shared, this.islands, alarms);
    new CfnOutput(this, "ApiUrl", { value: this.api.httpApi.apiEndpoint });
  }
}
