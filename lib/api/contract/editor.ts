import * as z from "zod";
import { nameSchema } from "../../core/definition/name-schema.ts";
import { KINDS } from "../../core/definition/outcomes.ts";
import { ROLES } from "../../core/messages/roles.ts";
import { route } from "./route.ts";
import { definitionBody, itemQuery } from "./shared.ts";

// What a program needs to draw pipelines and their runs.

const jsonSchema = z.record(z.string(), z.unknown());

const caller = z.object({
  id: z.string(),
  islands: z.array(z.object({ name: z.string(), role: z.enum(ROLES) })),
  anyIsland: z
    .enum(ROLES)
    .optional()
    .describe("Its role in an island of a new name, where no configuration lists them"),
});

const jobTypes = z.object({
  step: jsonSchema.describe("The JSON Schema of the keys that all steps have"),
  items: z.array(
    z.object({
      type: z.string(),
      summary: z.string(),
      editor: z.literal("graph").optional().describe("Its `with` is a record graph"),
      schema: jsonSchema.describe("The JSON Schema of its `with`"),
      kind: z.enum(KINDS).optional(),
      expressions: z.array(z.string()).optional(),
      takesSecrets: z.boolean().optional(),
      runsChild: z.boolean().optional(),
      awaitsAnswer: z.boolean().optional(),
      waits: z.boolean().optional(),
    }),
  ),
});

const runDefinition = z.object({
  definition: definitionBody,
  jobs: z
    .record(z.string(), z.object({ type: z.string(), kind: z.enum(KINDS) }))
    .describe("By the text with which steps name them"),
});

export type CallerView = z.output<typeof caller>;

export type RunDefinition = z.output<typeof runDefinition>;

export const EDITOR_ROUTES = {
  getCaller: route({
    method: "GET",
    path: "/v1/me",
    summary: "Says who is calling, and their role in each island",
    response: caller,
    statuses: { 200: "The caller" },
  }),
  listJobTypes: route({
    method: "GET",
    path: "/v1/job-types",
    summary: "Lists the types of job, with their schemas",
    response: jobTypes,
    statuses: { 200: "The types" },
  }),
  checkName: route({
    method: "GET",
    path: "/v1/names",
    role: "editor",
    summary: "Says whether a new pipeline could have a name. Names are unique across islands",
    query: z.strictObject({ name: nameSchema }),
    response: z.object({ isTaken: z.boolean() }),
    statuses: { 200: "The answer" },
  }),
  getRunDefinition: route({
    method: "GET",
    path: "/v1/runs/{id}/definition",
    summary: "Reads the definition that a run follows",
    response: runDefinition,
    statuses: { 200: "The definition", 404: "No such run" },
  }),
  getStepInput: route({
    method: "GET",
    path: "/v1/runs/{id}/steps/{step}/input",
    summary: "Reads the input of a step that has started, or of one of its items",
    query: z.strictObject({ item: itemQuery }),
    response: "document",
    statuses: { 200: "The document", 404: "No such run or step, or it has not started" },
  }),
};
