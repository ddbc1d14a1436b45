import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { stepFunctions } from "../support/machines.ts";
import { inKit } from "./kit.ts";

const read = (name) => JSON.parse(readFileSync(inKit(`aws-recordings/${name}`), "utf8"));

/** The cases outside the interpreter's subset, by the field that it refuses. The compiler emits neither. */
const LEFT_OUT = {
  TOLERATED_FAILURE_PERCENTAGE: "ToleratedFailurePercentage",
  TOLERATED_FAILURE_COUNT: "ToleratedFailureCount",
};
const lacked = ({ name }) => LEFT_OUT[/\[(\w+)\]/.exec(name)?.[1]];

const FUNCTIONS = {
  echo: async (event) => event,
  throws: async () => {
    throw Object.assign(new Error("Some exception was raised."), { name: "Exception" });
  },
};

describe.for(["executions.json", "executions-per-state.json"])("%s", (file) => {
  const cases = read(file);

  test.for(cases.filter((each) => !lacked(each)))("$name", async ({ definition, input, lambda, expected }) => {
    const { status, output, error, cause, eventTypes } = await stepFunctions(FUNCTIONS[lambda]).run(definition, input);
    expect({ status, output, error, cause, eventTypes }).toEqual(expected);
  });

  test.for(cases.filter(lacked))("is left out, and refused: $name", (each) => {
    expect(() => stepFunctions().create(each.definition)).toThrow(`NOT_IMPLEMENTED: ${lacked(each)}`);
  });
});

test.for(read("refused.json"))("refuses $name", ({ definition, message }) => {
  expect(() => stepFunctions().create(definition)).toThrow(message.replace(/^.*SCHEMA_VALIDATION_FAILED: |'$/g, ""));
});
