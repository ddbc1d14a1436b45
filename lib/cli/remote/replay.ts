import * as z from "zod";
import { API } from "../../api/contract/api.ts";
import { findReferences } from "../../catalog/examine.ts";
import type { CatalogJobs } from "../../core/definition/catalog-job.ts";
import { referencesIn } from "../../core/definition/children.ts";
import type { Child } from "../../core/definition/children.ts";
import { namesIn } from "../../core/definition/params/check-templates.ts";
import { withTypedParams } from "../../core/definition/params/params.ts";
import { readPipeline } from "../../core/definition/read.ts";
import { isRecord, parse } from "../../core/definition/shape.ts";
import { inFile } from "../../core/definition/source-file.ts";
import type { SourceFile } from "../../core/definition/source-file.ts";
import { withItsCode } from "../../local/code/pack.ts";
import { readSourceFile } from "../../local/files.ts";
import { FolderLibrary } from "../../local/library.ts";
import { JOB_TYPES } from "../../workers/built-in.ts";
import { EXIT, printJson, say } from "../terminal.ts";
import type { ExitStatus } from "../terminal.ts";
import { formatReplays } from "../views/insight.ts";
import { connectToRead } from "./api/connect.ts";
import type { ReadOptions } from "./api/connect.ts";

export interface ReplayOptions extends ReadOptions {
  last: number;
}

/** `Library` hands its finder only to what admits a definition. A replay needs the jobs from it, and no child. */
async function jobsBeside(source: SourceFile): Promise<CatalogJobs> {
  let found: CatalogJobs | undefined;
  await new FolderLibrary(JOB_TYPES.specs, async (_, { job }) => {
    found = (await findReferences(source, { job, child: () => Promise.resolve(undefined) })).jobs;
    return {} as Child;
  }).add(source);
  return found ?? new Map();
}

export async function replay(file: string, options: ReplayOptions): Promise<ExitStatus> {
  const written = await readSourceFile(file);
  const [source, jobs] = [await withItsCode(written, JOB_TYPES.specs), await jobsBeside(written)];
  // Only here can a problem be given its line. A job that has no file is left to the server's catalog.
  // So is whether its environment has a variable for each required parameter.
  const variables = Object.fromEntries(
    namesIn(isRecord(source.value) && source.value.params).map((each) => [each, ""]),
  );
  const { name } = await inFile(file, () =>
    jobs.size === referencesIn(source.value).jobs.length
      ? readPipeline(source, JOB_TYPES.specs, undefined, jobs, variables)
      : parse(z.object({ name: z.string() }), source),
  );
  const json = JSON.stringify({
    definition: withTypedParams(source),
    jobs: [...jobs.values()].map((job) => job.definition),
  });
  const client = await connectToRead(options);
  const request = { name, json, query: { last: options.last }, isRepeatable: true };
  const { value } = await client.call(API.replayDefinition, request);
  if (options.json) printJson(value);
  else say(formatReplays(value));
  return EXIT.ok;
}
