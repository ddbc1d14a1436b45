import { randomUUID } from "node:crypto";
import { MOST_BUILD_MINUTES } from "../../base/quotas.ts";
import type { RuntimeClock } from "../clock.ts";
import type { LocalBus } from "./bus.ts";
import { jsonService, ServiceError } from "./transport.ts";
import type { Responder } from "./transport.ts";

interface StartBuild {
  projectName: string;
  idempotencyToken: string;
  environmentVariablesOverride: { name: string; value: string }[];
  timeoutInMinutesOverride: number;
}

export type Container = (variables: Map<string, string>, signal: AbortSignal) => Promise<void>;

const TOKEN_LIFE_MS = 5 * 60_000;

/** CodeBuild: each build is a call of `container` in this process. */
export class LocalCodeBuild {
  private readonly builds = new Map<string, { id: string; buildStatus: string; stop?: AbortController }>();
  private readonly tokens = new Map<string, { id: string; until: number }>();

  constructor(
    private readonly clock: RuntimeClock,
    private readonly bus: LocalBus,
    private readonly container: Container,
  ) {}

  readonly respond: Responder = jsonService({
    StartBuild: (request: StartBuild) => ({ build: { id: this.start(request) } }),
    StopBuild: ({ id }: { id: string }) => {
      const build = this.builds.get(id);
      if (!build) throw new ServiceError("ResourceNotFoundException", `There is no build ${id}.`);
      build.stop?.abort();
      return {};
    },
    BatchGetBuilds: ({ ids }: { ids: string[] }) => ({
      builds: ids.flatMap((id) => this.builds.get(id) ?? []).map(({ id, buildStatus }) => ({ id, buildStatus })),
    }),
  });

  private start({
    projectName,
    idempotencyToken,
    environmentVariablesOverride: variables,
    timeoutInMinutesOverride: minutes,
  }: StartBuild): string {
    if (minutes < 5 || minutes > MOST_BUILD_MINUTES)
      throw new ServiceError("InvalidInputException", "The timeout is out of range.");
    const earlier = this.tokens.get(idempotencyToken);
    if (earlier && this.clock.now() < earlier.until) return earlier.id;

    const id = `${projectName}:${randomUUID()}`;
    const stop = new AbortController();
    this.tokens.set(idempotencyToken, { id, until: this.clock.now() + TOKEN_LIFE_MS });
    this.builds.set(id, { id, buildStatus: "IN_PROGRESS", stop });
    void this.clock.hold(async () => {
      const failed = await this.container(new Map(variables.map(({ name, value }) => [name, value])), stop.signal).then(
        () => false,
        () => true,
      );
      const buildStatus = stop.signal.aborted ? "STOPPED" : failed ? "FAILED" : "SUCCEEDED";
      this.builds.set(id, { id, buildStatus });
      const information = { environment: { "environment-variables": variables } };
      const detail = {
        "build-status": buildStatus,
        "project-name": projectName,
        "build-id": id,
        "additional-information": information,
      };
      this.bus.emit({ source: "aws.codebuild", "detail-type": "CodeBuild Build State Change", detail });
    });
    return id;
  }
}
