import { BatchGetBuildsCommand, CodeBuildClient, StartBuildCommand, StopBuildCommand } from "@aws-sdk/client-codebuild";
import type { StartBuildCommandInput } from "@aws-sdk/client-codebuild";
import { MOST_BUILD_MINUTES } from "../base/quotas.ts";
import type { ClientOptions } from "./connection.ts";
import { unless } from "./errors.ts";

/** Another machine than the project's own. */
export type BuildMachine = Pick<
  StartBuildCommandInput,
  | "environmentTypeOverride"
  | "computeTypeOverride"
  | "imageOverride"
  | "imagePullCredentialsTypeOverride"
  | "privilegedModeOverride"
>;

/** CodeBuild, as a container runner that costs nothing when idle. */
export class Builds {
  private readonly client: CodeBuildClient;

  constructor(options: ClientOptions) {
    this.client = new CodeBuildClient(options);
  }

  /** Gives the build's id. For five minutes, the same `idempotencyToken` gives the same build. */
  async start(
    projectName: string,
    idempotencyToken: string,
    variables: Record<string, string>,
    minutes: number,
    machine?: BuildMachine,
  ): Promise<string> {
    const { build } = await this.client.send(
      new StartBuildCommand({
        projectName,
        idempotencyToken,
        ...machine,
        environmentVariablesOverride: Object.entries(variables).map(([name, value]) => ({ name, value })),
        timeoutInMinutesOverride: Math.min(Math.max(Math.ceil(minutes), 5), MOST_BUILD_MINUTES),
      }),
    );
    if (!build?.id) throw new Error("CodeBuild started a build but gave no id.");
    return build.id;
  }

  async stop(id: string): Promise<void> {
    await unless(["ResourceNotFoundException"], this.client.send(new StopBuildCommand({ id })));
  }

  /** IN_PROGRESS, or how it ended. */
  async status(id: string): Promise<string> {
    const { builds } = await this.client.send(new BatchGetBuildsCommand({ ids: [id] }));
    return builds?.[0]?.buildStatus ?? "NOT_FOUND";
  }
}
