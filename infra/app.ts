import { App, Stack } from "aws-cdk-lib";
import { CONFIG_FILE, LOCAL, readEnvironments } from "../lib/environment/config.ts";
import { sitePrefix } from "../lib/environment/names.ts";
import { JOB_TYPES } from "../lib/workers/built-in.ts";
import { Stepyard } from "./stepyard.ts";

const app = new App();
const environment = String(app.node.getContext("env"));
const deployable = new Map(
  Object.entries(readEnvironments(process.cwd(), JOB_TYPES.serviceGrants)).filter(([name]) => name !== LOCAL),
);
const config = deployable.get(environment);
if (!config) {
  throw new Error(
    `${CONFIG_FILE} has no environment "${environment}" to deploy. It has: ${[...deployable.keys()].join(", ")}.`,
  );
}

const stack = new Stack(app, sitePrefix({ environment }), { description: `Stepyard, the ${environment} environment` });
const monitoring = String(app.node.tryGetContext("monitoring")) !== "false";
new Stepyard(stack, "Stepyard", { environment, monitoring, ...config });
