import { loadVersion } from "../catalog/versions.ts";
import { childOf } from "../core/definition/children.ts";
import type { Pipeline, Step } from "../core/definition/pipeline.ts";
import type { Run } from "../runs/run.ts";
import type { Services } from "../runs/services.ts";
import { loadJobs } from "../store/definitions.ts";
import type { ReadBudget } from "./read-budget.ts";

export type Written = Record<string, unknown>;

export function writtenStep(definition: Written, { path }: Step): Written {
  return path.reduce<Written>((holder, key) => holder[key] as Written, definition);
}

/** The definitions that a run used, made to stand alone in a test file, which has no versions. */
export class TestDefinitions {
  /** The children and the catalog jobs. */
  readonly listed: Written[] = [];
  /** The children, by the name that each has in the test. */
  readonly children = new Map<string, Pipeline>();
  private readonly aliases = new Map<string, string>();
  private readonly taken = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly budget: ReadBudget,
  ) {}

  /** A second version of the same pipeline or job gets another name. */
  aliasOf(kind: "pipeline" | "job", name: string, version: number): string {
    const key = `${kind} ${name.toLowerCase()}@${version}`;
    const known = this.aliases.get(key);
    if (known) return known;
    let alias = name;
    for (let i = 2; this.taken.has(`${kind} ${alias.toLowerCase()}`); i++) alias = `${name.slice(0, 58)}-${i}`;
    this.taken.add(`${kind} ${alias.toLowerCase()}`);
    this.aliases.set(key, alias);
    return alias;
  }

  async add({ pipeline, version }: Pick<Run, "pipeline" | "version">): Promise<Written> {
    this.budget.spend();
    const definition = JSON.parse(pipeline.json) as Written;
    definition.name = this.aliasOf("pipeline", pipeline.name, version.version);
    delete definition.$schema;
    // The test runs in another environment, which may have no variable for a required parameter.
    for (const [name, value] of Object.entries(this.services.variables ?? {}))
      if (pipeline.params?.[name] === null) (definition.params as Written)[name] = value.replace(/\$(?=[{[])/g, "$$$$");
    for (const { definition: job, version: number } of (await loadJobs(this.services, version.jobs)).values()) {
      const name = this.aliasOf("job", job.name, number);
      if (!this.listed.some((each) => each.name === name && !each.steps)) this.listed.push({ ...job, name });
    }
    for (const step of pipeline.steps) {
      const written = writtenStep(definition, step);
      const { fromCatalog } = step;
      if (fromCatalog) written.job = this.aliasOf("job", fromCatalog.definition.name, fromCatalog.version);
      const reference = childOf(step)?.pipeline;
      if (!reference) continue;
      const child = await loadVersion(this.services, reference.name, version.children[step.index] as number);
      const alias = this.aliasOf("pipeline", child.pipeline.name, child.row.version);
      written.with = { ...(written.with as Written), pipeline: alias };
      if (this.children.has(alias)) continue;
      this.children.set(alias, child.pipeline);
      this.listed.push(await this.add({ pipeline: child.pipeline, version: child.row }));
    }
    return definition;
  }
}
