import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { coverageSchema } from "../../core/flow/branches.ts";
import { explanationSchema } from "../../core/messages/explanation.ts";
import { replaysSchema } from "../../core/messages/replays.ts";
import { route } from "./route.ts";
import { definitionBody } from "./shared.ts";

const last = z.coerce.number().int().min(1).max(100).default(10).describe("How many of the latest ended runs");

const version = z
  .string()
  .regex(/^([1-9]\d{0,8}|draft)$/, { error: "This is not a version.\nGive its number, or `draft`." })
  .optional();

export const withJobs = z.strictObject({
  definition: z.record(z.string(), z.unknown()),
  jobs: z.array(z.unknown()).max(LIMITS.steps).default([]).describe("Jobs that stand in for those of the catalog"),
});

const replaying = {
  path: "/v1/pipelines/{name}/replay",
  query: z.strictObject({ last }),
  response: replaysSchema,
  statuses: {
    200: "How each run would have gone",
    404: "No such pipeline",
    422: "The definition has problems, or the latest run is too large",
  },
} as const;

export const INSIGHT_ROUTES = {
  replayDraft: route({
    ...replaying,
    method: "GET",
    summary: "Replays the latest runs with the draft, executing no job",
  }),
  replayDefinition: route({
    ...replaying,
    method: "POST",
    role: "viewer",
    summary: "Replays the latest runs with this definition, executing no job and saving nothing",
    body: { schema: z.union([definitionBody, withJobs]), yaml: true },
  }),
  getCoverage: route({
    method: "GET",
    path: "/v1/pipelines/{name}/coverage",
    summary: "Lists the branches that the latest runs never took; by default those of the latest version",
    query: z.strictObject({ last, version }),
    response: coverageSchema.extend({ runs: z.int().describe("How many were read") }),
    statuses: { 200: "The branches", 404: "No such pipeline or version", 409: "It has never been published" },
  }),
  getGraph: route({
    method: "GET",
    path: "/v1/pipelines/{name}/graph",
    summary: "Draws the draft, or a version, in Mermaid",
    query: z.strictObject({ version }),
    response: "text",
    statuses: { 200: "A flowchart", 404: "No such pipeline or version" },
  }),
  getRunAsTest: route({
    method: "GET",
    path: "/v1/runs/{id}/test",
    summary: "Gives the run as a pipeline test, in YAML",
    response: "text",
    statuses: {
      200: "A test file",
      404: "No such run",
      409: "It has not ended, or never began",
      422: "It is too large",
    },
  }),
  explainStep: route({
    method: "GET",
    path: "/v1/runs/{id}/steps/{step}/explanation",
    summary: "Follows a step's reasons back to the first cause",
    response: explanationSchema,
    statuses: { 200: "The chain", 404: "No such run or step" },
  }),
};
