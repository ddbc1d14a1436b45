// What other CDK apps import from "stepyard/cdk".

export { Stepyard } from "./stepyard.ts";
export type { AccessGrant, ConsoleProps, JwtProps, StepyardProps } from "./props.ts";
export type { Island } from "./island.ts";
export type { IslandConfig } from "../lib/environment/config.ts";

// The job types add their keys to IslandConfig, so an app must see their declarations.
export type {} from "../lib/workers/job-types.ts";
