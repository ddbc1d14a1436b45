import { formatProblem, InvalidInput } from "../definition/problems.ts";
import { readCases } from "../testing/case-file.ts";
import type { TestCase } from "../testing/case-file.ts";
import { refusalOf, runCase } from "../testing/run-case.ts";
import type { CaseResult } from "../testing/run-case.ts";
import { EXIT, indent, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

function formatResult(test: TestCase, { name, passed, actual, differences }: CaseResult): string {
  const title = `${passed ? "PASS" : "FAIL"}  ${name}${test.expect ? "" : ` (expects nothing; it was ${actual.status})`}`;
  if (passed && test.expect) return title;
  const causes =
    actual.status === "INVALID"
      ? actual.errors.map(formatProblem)
      : Object.entries(actual.steps)
          .filter(
            ([id, { status }]) => status === "ERROR" || differences.some((line) => line.startsWith(`steps.${id}.`)),
          )
          .map(([id, { reason }]) => `${id}: ${reason}`);
  return [title, ...[...differences, ...causes].map((line) => indent(line, "      "))].join("\n");
}

export async function test(files: string[], { json }: { json?: boolean }): Promise<ExitStatus> {
  const read = await Promise.all(files.map((file) => readCases(file).catch(refusalOf)));
  const problems = read.flatMap((each) => ("errors" in each ? each.errors : []));
  if (problems.length > 0) throw new InvalidInput(problems);

  const kept: Omit<CaseResult, "differences">[] = [];
  const cases = read.flat() as TestCase[];
  let failed = 0;
  for (const each of cases) {
    const result = await runCase(each);
    if (!result.passed) failed++;
    if (json) kept.push({ name: result.name, passed: result.passed, actual: result.actual });
    else say(formatResult(each, result));
  }
  if (json) printJson(kept);
  else say(`\n${cases.length - failed} passed, ${failed} failed`);
  return failed > 0 ? EXIT.failed : EXIT.ok;
}
