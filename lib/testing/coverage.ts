import { loadVersion } from "../catalog/versions.ts";
import type { Version } from "../catalog/versions.ts";
import { childOf } from "../core/definition/children.ts";
import { BranchTally } from "../core/flow/branches.ts";
import type { PipelineCoverage } from "../core/flow/branches.ts";
import { Preconditions } from "../core/flow/preconditions.ts";
import { loadRun, statesOf } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";

/** The branches that all the cases together take. */
export class Coverage {
  /** By definition, since two cases may give one name to different pipelines. */
  private readonly tallies = new Map<string, BranchTally>();

  /** Adds a case whose run has ended, with every child that it could have run. */
  async add(services: Services, id: string): Promise<void> {
    const top = await loadRun(services, id);
    const versions = new Map<string, Version>([["", { pipeline: top.pipeline, row: top.version }]]);
    for (const version of versions.values()) {
      await this.addRuns(services, version);
      const preconditions = new Preconditions(version.pipeline);
      for (const step of version.pipeline.steps) {
        const name = childOf(step)?.pipeline.name.toLowerCase();
        if (!name || !step.enabled || preconditions.isImpossible(preconditions.ofStep(step))) continue;
        const number = version.row.children[step.index] as number;
        versions.set(`${name}@${number}`, await loadVersion(services, name, number));
      }
    }
  }

  report(): PipelineCoverage[] {
    return [...this.tallies.values()].map((tally) => tally.report());
  }

  private async addRuns(services: Services, { pipeline, row: version }: Version): Promise<void> {
    const tally = this.tallies.get(pipeline.json) ?? new BranchTally(pipeline);
    this.tallies.set(pipeline.json, tally);
    for await (const runs of services.store.runs.batches(pipeline.name))
      for (const row of runs.filter((each) => each.version === version.version))
        tally.add(pipeline, statesOf({ row, pipeline, version }));
  }
}
