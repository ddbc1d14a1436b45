import jsonata from "jsonata";
import { isRecord } from "./shape.ts";

/** The functions of JSONata 2.0.6, which does not list them. */
export const JSONATA_FUNCTIONS = `abs append assert average base64decode base64encode boolean ceil clone contains count
  decodeUrl decodeUrlComponent distinct each encodeUrl encodeUrlComponent error eval exists filter floor formatBase
  formatInteger formatNumber fromMillis join keys length lookup lowercase map match max merge millis min not now number
  pad parseInteger power random reduce replace reverse round shuffle sift single sort split spread sqrt string substring
  substringAfter substringBefore sum toMillis trim type uppercase zip`.split(/\s+/);

/** A variable that an expression reads but does not set, with the field names that follow it. */
export interface Use {
  variable: string;
  fields: string[];
}

/** Throws an Error that words the fault, if the text is not JSONata. */
export function usesOf(expression: string): Use[] {
  const uses: Use[] = [];
  const bound = new Set(["", "$"]);
  const seen = new Set<unknown>();
  const pending: unknown[] = [parseExpression(expression)];

  while (pending.length > 0) {
    const node = pending.pop();
    if (typeof node !== "object" || node === null || seen.has(node)) continue;
    seen.add(node);
    for (const child of Object.values(node)) pending.push(child);
    if (!isRecord(node)) continue;

    const declared = node.type === "bind" ? [node.lhs] : node.type === "lambda" ? (node.arguments as unknown[]) : [];
    for (const name of [...declared.map(variableName), node.focus, node.index])
      if (typeof name === "string") bound.add(name);
    if (node.type === "index" && typeof node.value === "string") bound.add(node.value);

    const [head, ...rest] = node.type === "path" ? (node.steps as unknown[]) : [node];
    const variable = variableName(head);
    if (variable === undefined) continue;
    if (head !== node && isRecord(head)) {
      seen.add(head);
      pending.push({ ...head, type: undefined });
    }
    const end = rest.findIndex((step) => !isRecord(step) || step.type !== "name");
    const fields = rest.slice(0, end < 0 ? undefined : end).map((step) => (step as { value: string }).value);
    // A filter on the variable itself may read any of its fields.
    uses.push({ variable, fields: isRecord(head) && head.predicate ? [] : fields });
  }
  return uses.filter(({ variable }) => !bound.has(variable)).reverse();
}

function variableName(node: unknown): string | undefined {
  return isRecord(node) && node.type === "variable" ? (node.value as string) : undefined;
}

export function parseExpression(expression: string): unknown {
  try {
    return jsonata(expression).ast();
  } catch (cause) {
    if (cause instanceof RangeError) throw new Error("It is nested too deeply", { cause });
    const { message, position } = cause as { message: string; position?: number };
    throw new Error(position === undefined ? message : `${message}, at character ${position}`, { cause });
  }
}
