import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { GIVEN_TO_STEPS, jobFields } from "./catalog-job.ts";
import { CHILD_SPECS } from "./children.ts";
import type { JobSpec } from "./job-spec.ts";
import { BLOCK, NOT_ON_BLOCKS, NOT_ON_MEMBERS, pipelineFields, stepFields } from "./schema.ts";

function withEachType(specs: readonly JobSpec[], shape: z.ZodRawShape): z.ZodType[] {
  return specs.map(({ type, schema }) =>
    z.strictObject({
      ...shape,
      type: z.literal(type),
      with: schema.safeParse({}).success ? schema.optional() : schema,
    }),
  );
}

export function jobSchema(jobs: readonly JobSpec[]): z.ZodType {
  const given = Object.entries(stepFields).filter(([key]) => GIVEN_TO_STEPS.some((each) => each === key));
  return z.union(withEachType(jobs, { ...jobFields, ...Object.fromEntries(given) }));
}

/** The fields that `read.ts` checks one by one, as a single schema for JSON Schema and OpenAPI. */
export function definitionSchema(jobs: readonly JobSpec[]): z.ZodType {
  const without = (keys: readonly string[]): z.ZodRawShape =>
    Object.fromEntries(Object.entries(stepFields).filter(([key]) => key !== "job" && !keys.includes(key)));
  const stepsOf = (specs: readonly JobSpec[], omitted: readonly string[]): z.ZodType[] => [
    ...withEachType(specs, without(omitted)),
    z.strictObject({ ...without([...omitted, "type"]), job: stepFields.job.unwrap() }),
  ];
  const members = z.array(
    z.union(
      stepsOf(
        jobs.filter((job) => !job.kind),
        NOT_ON_MEMBERS,
      ),
    ),
  );
  const block = z.strictObject({
    ...without(NOT_ON_BLOCKS),
    type: z.literal(BLOCK),
    steps: members.min(1).max(LIMITS.blockMembers),
  });
  const steps = z.array(z.union([...stepsOf([...jobs, ...CHILD_SPECS], []), block]));
  return z.strictObject({ ...pipelineFields, steps: steps.min(1).max(LIMITS.steps) });
}

/** Draft 7, which editors know best. It has the shape of a file, and none of the checks that relate its parts. */
export function editorSchema(title: string, schema: z.ZodType): object {
  const { $schema, ...rest } = z.toJSONSchema(schema, {
    target: "draft-7",
    io: "input",
    reused: "ref",
    override: ({ zodSchema, jsonSchema }) => {
      // zod describes a preprocessed value as it is afterwards, and so misses that it may be left empty.
      const isPreprocessed = zodSchema instanceof z.ZodPipe && zodSchema.in instanceof z.ZodTransform;
      if (!isPreprocessed || !zodSchema.safeParse(null).success) return;
      const filled = { ...jsonSchema };
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      jsonSchema.anyOf = [filled, { type: "null" }];
    },
  });
  return { $schema, title, ...rest };
}

export function typeNameSchema(jobs: readonly JobSpec[]): z.ZodType<string> {
  return z.enum(jobs.map(({ type }) => type));
}
