import { LIMITS } from "../../base/limits.ts";
import { quote, suggest } from "../../base/problems.ts";
import type { Finding, Path } from "../../base/problems.ts";
import { JSONATA_FUNCTIONS, usesOf } from "./expression.ts";
import type { Use } from "./expression.ts";
import { findAncestors, unknownStep } from "./graph.ts";
import { namesIn } from "./params/check-templates.ts";
import type { Step } from "./pipeline.ts";
import { isRecord } from "./shape.ts";

const VARIABLES = ["params", "run", "steps"];
const STEP_FIELDS = ["status", "output"];
const RUN_FIELDS = ["id", "pipeline", "version", "logicalTime", "previousTick", "startedAt"] as const;

export type RunVariable = Record<(typeof RUN_FIELDS)[number], string | number | null>;

export interface Expression {
  text: string;
  path: Path;
}

/** What an expression may refer to. With no `step` it runs last, and may read any step. */
export interface Surroundings {
  step?: Step;
  byId: ReadonlyMap<string, Step>;
  params: readonly string[];
}

/** The expressions of a step as it was written, each with the names of the step's `own` parameters that it can read. */
export function expressionsOf(
  { job, path, fromCatalog }: Step,
  written: Record<string, unknown>,
): (Expression & { own: string[] })[] {
  const names = namesIn(written.params);
  const all = [...names, ...namesIn(fromCatalog?.definition.params)];
  const holders: [string[], string[]][] = [
    ...(job?.expressions ?? []).map((key): [string[], string[]] => [["with", key], all]),
    ...names.map((name): [string[], string[]] => [["params", name, "expr"], []]),
    [["forEach", "items"], all],
  ];
  return holders.flatMap(([keys, own]) => {
    const text = keys.reduce<unknown>((each, key) => (isRecord(each) ? each[key] : undefined), written);
    return typeof text === "string" && text && text.length <= LIMITS.expressionLength
      ? [{ text, path: [...path, ...keys], own }]
      : [];
  });
}

/** The list comes first, so it cannot read a parameter that is worked out for each of its items. */
export function checkListParams({ forEach, params, path }: Step, findings: Finding[]): void {
  const isForEachItem = ({ variable, fields: [name = ""] }: Use): boolean =>
    variable === "params" && Object.hasOwn(params, name) && typeof params[name] === "object";
  const name = forEach && findings.length === 0 ? usesOf(forEach.items).find(isForEachItem)?.fields[0] : undefined;
  if (!name) return;
  const message = `The parameter ${quote(name)} is an expression on each item, so the list cannot use it.`;
  findings.push({
    code: "unknown-parameter",
    path: [...path, "forEach", "items"],
    message,
    remedy: "Write the expression here.",
  });
}

/** Checks the syntax of an expression and all that it refers to. */
export function checkExpression(
  { text, path }: Expression,
  { step, byId, params }: Surroundings,
  findings: Finding[],
): void {
  let uses: Use[];
  try {
    uses = usesOf(text);
  } catch (error) {
    const message = `The expression cannot be read: ${(error as Error).message}.`;
    findings.push({ code: "bad-expression", path, message, remedy: "Write it in JSONata 2.0." });
    return;
  }
  const checkField = (owner: string, field: string | undefined, known: readonly string[]): void => {
    if (field === undefined || known.includes(field)) return;
    findings.push({
      code: "unknown-field",
      path,
      message: `${owner} has no field ${quote(field)}.`,
      remedy: suggest(field, known),
    });
  };
  const named = new Set<string>();
  const distinct = new Map(uses.map((use) => [JSON.stringify([use.variable, use.fields.slice(0, 2)]), use]));

  for (const { variable, fields } of distinct.values()) {
    if (findings.length >= LIMITS.problems) break;
    const [first, second] = fields;
    if (variable === "run") checkField("$run", first, RUN_FIELDS);
    else if (variable === "params") checkField("$params", first, params);
    else if (variable === "steps" && first !== undefined) {
      const dashed = [...byId.keys()].find((id) => id.startsWith(`${first}-`) && text.includes(`$steps.${id}`));
      if (dashed) {
        const message = `The dash in $steps.${dashed} is read as a minus.`;
        findings.push({
          code: "unknown-step",
          path,
          message,
          remedy: `Put the id in backticks: $steps.\`${dashed}\`.`,
        });
      } else if (!byId.has(first)) findings.push({ ...unknownStep(first, byId), path });
      else {
        named.add(first);
        checkField(`$steps.${first}`, second, STEP_FIELDS);
      }
    } else if (!VARIABLES.includes(variable) && !JSONATA_FUNCTIONS.includes(variable)) {
      const known = [...VARIABLES, ...JSONATA_FUNCTIONS].map((name) => `$${name}`);
      const remedy = `${suggest(`$${variable}`, known)} A field of the document is written with no $.`;
      findings.push({ code: "unknown-variable", path, message: `Unknown variable ${quote(`$${variable}`)}.`, remedy });
    }
  }
  if (step)
    findAncestors(
      step,
      [...named].map((id) => ({ id, path })),
      byId,
      findings,
    );
}
