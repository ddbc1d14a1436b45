import { dirname } from "node:path";
import { examine, findReferences, unknownIsland } from "../catalog/examine.ts";
import type { Examined } from "../catalog/examine.ts";
import { looksLikeJob } from "../definition/catalog-job.ts";
import { formatProblem, InvalidInput } from "../definition/problems.ts";
import type { Problem, Warning } from "../definition/problems.ts";
import { readJob } from "../definition/read-job.ts";
import { JOB_SPECS } from "../jobs/registry.ts";
import { inFile, readSourceFile } from "../local/files.ts";
import type { SourceFile } from "../local/files.ts";
import { Library } from "../local/library.ts";
import { islandsOf, LOCAL_SITE, localConfig } from "../local/site.ts";
import { eventSourcesOf } from "../triggers/sources.ts";
import { unheardTriggers } from "../triggers/unheard.ts";
import { complain, EXIT, formatWarning, plural, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

function islandsBeside({ file }: SourceFile): readonly string[] | undefined {
  return islandsOf(localConfig(dirname(file)));
}

async function examineSource(top: SourceFile): Promise<Examined> {
  const library = new Library(async (source, find) => {
    const place = { site: LOCAL_SITE, islands: islandsBeside(top) };
    return { ...examine(place, source, await findReferences(source, find)), version: 1 };
  });
  return library.add(top);
}

export async function examineFile(file: string): Promise<Examined> {
  return examineSource(await readSourceFile(file));
}

/** Of a pipeline's file or a job's. */
async function warningsIn(file: string): Promise<Warning[]> {
  const source = await readSourceFile(file);
  if (!looksLikeJob(source.value)) {
    const { pipeline, warnings } = await examineSource(source);
    const config = localConfig(dirname(file));
    return [...warnings, ...unheardTriggers(pipeline, config && eventSourcesOf(config.islands))];
  }
  await inFile(file, () => readJob(source, JOB_SPECS, (fields) => unknownIsland(fields, islandsBeside(source))));
  return [];
}

export async function validate(files: string[], { json }: { json?: boolean }): Promise<ExitStatus> {
  const results: { file: string; valid: boolean; errors: Problem[]; warnings: Warning[] }[] = [];
  for (const file of files) {
    try {
      results.push({ file, valid: true, errors: [], warnings: await warningsIn(file) });
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      results.push({ file, valid: false, errors: error.problems, warnings: [] });
    }
  }
  if (json) printJson(results);
  for (const { file, valid, errors, warnings } of json ? [] : results) {
    const lines = [...errors.map(formatProblem), ...warnings.map((warning) => formatWarning(file, warning))];
    (valid ? say : complain)(
      [...lines, valid ? `${file} is valid.` : `${file} has ${plural(errors.length, "problem")}.`].join("\n"),
    );
  }
  return results.every(({ valid }) => valid) ? EXIT.ok : EXIT.badInput;
}

export async function compile(file: string): Promise<ExitStatus> {
  const { compiled, warnings } = await examineFile(file);
  for (const warning of warnings) complain(formatWarning(file, warning));
  printJson(compiled.machine);
  return EXIT.ok;
}
