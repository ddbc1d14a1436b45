import { functionArn } from "../aws/names.ts";
import type { Site } from "../aws/names.ts";
import { compile } from "../compiler/compile.ts";
import type { Compiled } from "../compiler/compile.ts";
import { checkChildren, childOf, referencesIn } from "../definition/children.ts";
import type { Child, Reference } from "../definition/children.ts";
import type { Pipeline } from "../definition/pipeline.ts";
import { quote, suggest } from "../definition/problems.ts";
import type { Finding, Locate, Warning } from "../definition/problems.ts";
import { readPipeline } from "../definition/read.ts";
import type { PipelineFields } from "../definition/schema.ts";
import type { Source } from "../definition/source.ts";
import { warningsOf } from "../flow/warnings.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import type { Services } from "../services.ts";

export type FindChild = (reference: Reference) => Promise<Child | undefined>;

export interface Examined extends Omit<Child, "version"> {
  compiled: Compiled;
  warnings: Warning[];
  /** The version that each step's reference stands for now, by the step's index. */
  children: Record<number, number>;
}

type Identity = Pick<PipelineFields, "name" | "island">;

export function compileFor(site: Site, pipeline: Pipeline, locate?: Locate): Compiled {
  const arn = (part: "control" | "job"): string => functionArn(site, pipeline.island, part);
  return compile(pipeline, { control: arn("control"), job: arn("job") }, locate);
}

export async function findChildren({ value }: Source, find: FindChild): Promise<Map<string, Child>> {
  const children = new Map<string, Child>();
  for (const reference of referencesIn(value)) {
    const child = await find(reference);
    if (child) children.set(reference.text, child);
  }
  return children;
}

/** Every check that a definition must pass to be saved. `saved` is the pipeline that it replaces, if any. */
export function examine(
  { site, islands }: Pick<Services, "site" | "islands">,
  source: Source,
  found: ReadonlyMap<string, Child> = new Map(),
  saved?: Identity,
): Examined {
  const pipeline = readPipeline(source, JOB_SPECS, (fields, steps) => [
    ...changedIdentity(fields, saved),
    ...unknownIsland(fields, islands),
    ...checkChildren(fields, steps, found),
  ]);
  const pins = pipeline.steps.flatMap((step) => {
    const child = found.get(childOf(step)?.pipeline.text ?? "");
    return child ? [[step.index, child.version] as const] : [];
  });
  const below = [...found.values()];
  return {
    pipeline,
    compiled: compileFor(site, pipeline, source.locate),
    warnings: warningsOf(pipeline),
    children: Object.fromEntries(pins),
    descendants: [...new Set(below.flatMap((child) => [child.pipeline.name.toLowerCase(), ...child.descendants]))],
    depth: Math.max(0, ...below.map(({ depth }) => depth + 1)),
  };
}

function changedIdentity(fields: Partial<Identity>, saved?: Identity): Finding[] {
  return (["name", "island"] as const).flatMap((key) => {
    if (!saved || fields[key] === undefined || fields[key] === saved[key]) return [];
    const remedy = `Keep ${quote(saved[key])}, or create a new pipeline.`;
    return [{ code: "immutable", path: [key], message: `A pipeline's ${key} cannot change.`, remedy }];
  });
}

function unknownIsland({ island }: Partial<Identity>, islands?: readonly string[]): Finding[] {
  if (!islands || island === undefined || islands.includes(island)) return [];
  const message = `This environment has no island ${quote(island)}.`;
  return [{ code: "unknown-island", path: ["island"], message, remedy: suggest(island, islands) }];
}
