import { dirname } from "node:path";
import { examine, findReferences } from "../catalog/examine.ts";
import type { Examined } from "../catalog/examine.ts";
import { formatProblem, InvalidInput } from "../definition/problems.ts";
import type { Problem, Warning } from "../definition/problems.ts";
import { readSourceFile } from "../local/files.ts";
import { Library } from "../local/library.ts";
import { islandsOf, LOCAL_SITE, localConfig } from "../local/site.ts";
import { complain, EXIT, formatWarning, plural, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

export async function examineFile(file: string): Promise<Examined> {
  const library = new Library(async (source, find) => {
    const place = { site: LOCAL_SITE, islands: islandsOf(localConfig(dirname(file))) };
    return { ...examine(place, source, await findReferences(source, find)), version: 1 };
  });
  return library.add(await readSourceFile(file));
}

export async function validate(files: string[], { json }: { json?: boolean }): Promise<ExitStatus> {
  const results: { file: string; valid: boolean; errors: Problem[]; warnings: Warning[] }[] = [];
  for (const file of files) {
    try {
      results.push({ file, valid: true, errors: [], warnings: (await examineFile(file)).warnings });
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
