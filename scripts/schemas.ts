import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SchemaKind } from "../lib/cli/schemas.ts";
import { definitionSchema, editorSchema, jobSchema } from "../lib/core/definition/json-schema.ts";
import { configSchema } from "../lib/environment/config.ts";
import { caseList } from "../lib/testing/case-file.ts";
import { JOB_TYPES } from "../lib/workers/built-in.ts";

export async function writeSchemas(folder: string): Promise<void> {
  const schemas: Record<SchemaKind, object> = {
    pipeline: editorSchema("Stepyard pipeline", definitionSchema(JOB_TYPES.specs)),
    job: editorSchema("Stepyard catalog job", jobSchema(JOB_TYPES.specs)),
    test: editorSchema("Stepyard pipeline tests", caseList),
    config: editorSchema("Stepyard configuration", configSchema(JOB_TYPES.serviceGrants)),
  };
  await mkdir(folder, { recursive: true });
  for (const [kind, schema] of Object.entries(schemas))
    await writeFile(join(folder, `${kind}.json`), `${JSON.stringify(schema, null, 2)}\n`);
}
