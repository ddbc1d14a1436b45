import * as z from "zod";
import type { JobSpec } from "../core/definition/job-spec.ts";
import { definitionSchema, jobSchema, typeNameSchema } from "../core/definition/json-schema.ts";
import { problemSchema } from "./contract/problem.ts";
import { roleOf } from "./contract/route.ts";
import type { Route } from "./contract/route.ts";

const problem = problemSchema.meta({ id: "Problem" });

/** Made from the same schemas that check the requests. */
export function openApiDocument(routes: readonly Route[], jobs: readonly JobSpec[]): object {
  const schemas: Record<string, unknown> = {};
  const describe = (schema: z.ZodType): unknown => {
    // The wrapper makes a named schema a reference even at the top.
    const text = JSON.stringify(z.toJSONSchema(z.object({ schema }), { io: "input" })).replaceAll(
      '"#/$defs/',
      '"#/components/schemas/',
    );
    const { $defs, properties } = JSON.parse(text) as { $defs?: object; properties: { schema: unknown } };
    Object.assign(schemas, $defs);
    return properties.schema;
  };

  const operation = (route: Route): object => {
    const { path, summary, query, headers = {}, body, response, statuses } = route;
    const string = { type: "string" };
    const success =
      response === "text"
        ? { "text/plain": { schema: string } }
        : { "application/json": { schema: describe(response === "document" ? z.unknown() : response) } };
    const failure = { "application/problem+json": { schema: describe(problem) } };
    const bodyTypes = ["application/json", ...(body?.yaml ? ["application/yaml"] : [])];
    return {
      summary,
      description: `Needs the role ${roleOf(route)}.`,
      parameters: [
        ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({ name, in: "path", required: true, schema: string })),
        ...Object.entries(query?.shape ?? {}).map(([name, schema]) => ({
          name,
          in: "query",
          schema: describe(schema as z.ZodType),
        })),
        ...Object.entries(headers).map(([name, header]) => ({ name, in: "header", ...header, schema: string })),
      ],
      requestBody: body && {
        required: !body.optional,
        content: Object.fromEntries(bodyTypes.map((type) => [type, { schema: describe(body.schema) }])),
      },
      responses: {
        ...Object.fromEntries(
          Object.entries(statuses).map(([status, description]) => [
            status,
            { description, content: Number(status) < 400 ? success : failure },
          ]),
        ),
        default: { description: "Another problem", content: failure },
      },
    };
  };

  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method.toLowerCase()] = operation(route);
  const filledIn = { Definition: definitionSchema(jobs), Job: jobSchema(jobs), JobType: typeNameSchema(jobs) };
  for (const [name, schema] of Object.entries(filledIn)) schemas[name] = describe(schema);
  const securitySchemes = {
    iam: {
      type: "apiKey",
      in: "header",
      name: "Authorization",
      description: "On AWS: Signature Version 4, for execute-api",
    },
    token: { type: "http", scheme: "bearer", description: "On `stepyard serve`: the token that it prints" },
  };
  return {
    openapi: "3.1.0",
    info: { title: "Stepyard", version: "1" },
    security: [{ iam: [] }, { token: [] }],
    paths,
    components: { schemas, securitySchemes },
  };
}
