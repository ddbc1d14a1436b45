import jsonata from "jsonata";
import { parseKeepingDigits } from "../lib/base/json-text.ts";
import { LIMITS } from "../lib/base/limits.ts";
import type { Answer, Question } from "../lib/job-kit/evaluator.ts";
import { exactLines } from "../lib/job-kit/http/exact-numbers.ts";

// The process in which users' expressions run. The Evaluator starts it, and kills it if it runs away.

const STEPS_BETWEEN_LOOKS = 100_000;

function refuseNonJson(_key: string, value: unknown): unknown {
  const { _jsonata_lambda, _jsonata_function } = (value ?? {}) as Record<string, unknown>;
  if (typeof value === "function" || _jsonata_lambda === true || _jsonata_function === true) {
    throw new Error("The expression gave a function, which has no JSON form");
  }
  if (typeof value === "number" && !Number.isFinite(value))
    throw new Error(`The expression gave ${value}, which has no JSON form`);
  return value;
}

async function answer({ expr, input, variables, isPage }: Question): Promise<Answer> {
  try {
    const expression = jsonata(expr);
    // A loop never yields to the event loop, so it must look at the time itself in case its parent is gone.
    const giveUpAt = Date.now() + 2000 * LIMITS.expressionSeconds;
    let steps = 0;
    expression.assign(Symbol.for("jsonata.__evaluate_entry") as unknown as string, () => {
      if (++steps % STEPS_BETWEEN_LOOKS === 0 && Date.now() > giveUpAt) process.exit(1);
    });
    if (isPage) {
      // JSONata's own copy, which the transform operator makes, would round numbers.
      expression.registerFunction("clone", (value: unknown) => structuredClone(value));
      const bindings = JSON.parse(variables) as Record<string, unknown>;
      const json = await exactLines(input, (page) => expression.evaluate(page, bindings), refuseNonJson);
      return json === undefined ? { nothing: true } : { json };
    }
    const value: unknown = await expression.evaluate(
      parseKeepingDigits(input),
      parseKeepingDigits(variables) as Record<string, unknown>,
    );
    if (value === undefined) return { nothing: true };
    const json = JSON.stringify(value, refuseNonJson);
    return Buffer.byteLength(json) > LIMITS.documentBytes ? { tooLarge: true } : { json };
  } catch (error) {
    return { error: `${String((error as Error).message).slice(0, 2000)}.` };
  }
}

process.on("message", (question: Question) => void answer(question).then((reply) => process.send?.(reply)));
