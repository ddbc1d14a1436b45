import { LIMITS } from "../../../base/limits.ts";
import { quote, suggest } from "../../../base/problems.ts";
import type { Finding, Path } from "../../../base/problems.ts";
import type { Step } from "../pipeline.ts";
import { isRecord } from "../shape.ts";
import { TemplateError } from "./macro.ts";
import { mapTexts, paramsIn, parseTemplate } from "./template.ts";

/** The names under a `params` key as it was written, so that one bad value does not make the others unknown. */
export function namesIn(params: unknown): string[] {
  return isRecord(params) ? Object.keys(params).slice(0, LIMITS.params) : [];
}

/** Gives the known parameters that the text uses. */
function checkTemplate(
  text: string,
  path: Path,
  known: readonly string[],
  withMacros: boolean,
  findings: Finding[],
): string[] {
  if (findings.length >= LIMITS.problems) return [];
  try {
    const used = [...new Set(paramsIn(parseTemplate(text, withMacros)))];
    for (const name of used.filter((each) => !known.includes(each)).slice(0, LIMITS.params)) {
      const remedy = `${known.length > 0 ? suggest(name, known) : "Declare it in the pipeline's `params`."} For a plain \${, write $\${.`;
      findings.push({
        code: "unknown-parameter",
        path,
        message: `There is no parameter ${quote(name)} to use here.`,
        remedy,
      });
    }
    return used.filter((each) => known.includes(each));
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    const [message = "", remedy = ""] = error.message.split("\n");
    findings.push({ code: "bad-template", path, message, remedy });
    return [];
  }
}

function textsIn(params: unknown): [string, string][] {
  return Object.entries(isRecord(params) ? params : {}).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string",
  );
}

/** The pipeline's defaults may use each other, but not in a circle. */
export function checkDefaults(params: unknown, findings: Finding[]): void {
  const known = namesIn(params);
  const uses = new Map(
    textsIn(params).map(([name, text]) => [name, checkTemplate(text, ["params", name], known, true, findings)]),
  );
  for (const name of known) {
    const reached = new Set(uses.get(name));
    for (const other of reached) uses.get(other)?.forEach((each) => reached.add(each));
    if (!reached.has(name)) continue;
    findings.push({
      code: "cycle",
      path: ["params", name],
      message: `The value of ${quote(name)} uses itself.`,
      remedy: "Give it a value of its own.",
    });
  }
}

/** A step's `params` may use the pipeline's, and its `with` may use both. */
export function checkStepTemplates(
  { job, path, fromCatalog }: Step,
  written: Record<string, unknown>,
  declared: readonly string[],
  findings: Finding[],
): void {
  for (const [name, text] of textsIn(written.params))
    checkTemplate(text, [...path, "params", name], declared, true, findings);
  const known = [
    ...new Set([
      ...declared,
      ...namesIn(written.params),
      ...namesIn(fromCatalog?.definition.params),
      ...namesIn(written.secrets),
    ]),
  ];
  for (const key of isRecord(written.with) ? (job?.templates ?? []) : []) {
    const settings = written.with as Record<string, unknown>;
    const where = key === job?.textKey && settings.file !== undefined ? "file" : key;
    mapTexts(settings[key], (text, inner) => {
      checkTemplate(text, [...path, "with", where, ...inner], known, false, findings);
      return text;
    });
  }
}

/** A parameter for which a catalog job has no default must come from the pipeline or the step. */
export function checkJobParams({ fromCatalog, path }: Step, given: readonly string[], findings: Finding[]): void {
  const { name: job = "", params = {} } = fromCatalog?.definition ?? {};
  for (const name of Object.keys(params).filter((each) => params[each] === null && !given.includes(each))) {
    findings.push({
      code: "missing-parameter",
      path: [...path, "job"],
      message: `The job ${quote(job)} requires the parameter ${quote(name)}.`,
      remedy: "Give it in the `params` of the step or of the pipeline.",
    });
  }
}

/** Those of a catalog job's parameters that the step's own may use: none that rests on a value which only the step gives. */
export function settledJobParams({ fromCatalog }: Step, declared: readonly string[]): string[] {
  const { params = {} } = fromCatalog?.definition ?? {};
  const settled = new Map<string, boolean>();
  const isSettled = (name: string): boolean => {
    const text = params[name];
    if (!settled.has(name))
      settled.set(
        name,
        typeof text === "string" ? paramsIn(parseTemplate(text, true)).every(isSettled) : declared.includes(name),
      );
    return settled.get(name) === true;
  };
  return Object.keys(params).filter(isSettled);
}
