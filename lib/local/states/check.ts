import { isRecord } from "../../core/definition/shape.ts";
import { compileExpression, isExpression, textOf } from "./expressions.ts";
import { FUNCTION_ARN, INVOKE, INVOKE_AND_WAIT, QUOTAS, SYNC } from "./language.ts";
import type { Definition, Graph, Outputs, Retrier, State } from "./language.ts";

const ONWARD = ["Next", "End", "Output", "Assign"];
const GUARDED = [...ONWARD, "Retry", "Catch"];
const FIELDS: Record<State["Type"], string[]> = {
  Pass: ONWARD,
  Wait: [...ONWARD, "Seconds", "Timestamp"],
  Task: [...GUARDED, "Resource", "Arguments", "TimeoutSeconds", "Credentials"],
  Parallel: [...GUARDED, "Branches", "Arguments"],
  Map: [...GUARDED, "Items", "ItemSelector", "ItemProcessor", "MaxConcurrency"],
  Choice: ["Choices", "Default", "Output", "Assign"],
  Succeed: ["Output"],
  Fail: ["Error", "Cause"],
};

/** AWS has these, but the compiler emits none, so a machine that uses one is refused rather than run wrongly. */
const NOT_IMPLEMENTED = [
  "HeartbeatSeconds",
  "ItemReader",
  "ItemBatcher",
  "ResultWriter",
  "Label",
  "ToleratedFailureCount",
  "ToleratedFailurePercentage",
];
const TEMPLATES = [
  "Arguments",
  "Items",
  "ItemSelector",
  "MaxConcurrency",
  "TimeoutSeconds",
  "Seconds",
  "Timestamp",
  "Error",
  "Cause",
] as const;

/** All that CreateStateMachine would refuse, and all that this interpreter lacks. */
export function checkDefinition(definition: Definition): string[] {
  const checker = new Checker(definition.QueryLanguage);
  if (definition.TimeoutSeconds !== undefined) checker.integer(definition.TimeoutSeconds, 1, "/TimeoutSeconds");
  checker.graph(definition, "", new Set());
  return checker.faults;
}

function assignedIn(state: State): string[] {
  return [state, ...(state.Choices ?? []), ...(state.Catch ?? [])].flatMap(({ Assign = {} }) => Object.keys(Assign));
}

function targetsOf(state: State): string[] {
  return [
    state.Next,
    state.Default,
    ...[...(state.Choices ?? []), ...(state.Catch ?? [])].map(({ Next }) => Next),
  ].filter((name) => name !== undefined);
}

/** Whether the node reads the context value, of which a state has none. Later steps of a path have their own. */
function readsContext(node: unknown): boolean {
  if (Array.isArray(node)) return node.some(readsContext);
  if (!isRecord(node)) return false;
  if (["name", "wildcard", "descendant"].includes(node.type as string)) return true;
  if (node.type === "variable") return node.value === "" || node.value === "$";
  if (node.type === "path") return readsContext((node.steps as unknown[])[0]);
  return (
    node.type !== "transform" &&
    Object.entries(node).some(([key, inner]) => !["predicate", "stages", "group"].includes(key) && readsContext(inner))
  );
}

class Checker {
  readonly faults: string[] = [];
  private readonly names = new Set<string>();

  constructor(private readonly language?: string) {}

  private expect(holds: unknown, fault: string, at: string): void {
    if (!holds) this.faults.push(`${fault} at ${at}`);
  }

  integer(value: unknown, least: number, at: string, most: number = QUOTAS.seconds): void {
    this.expect(
      Number.isInteger(value) && (value as number) >= least && (value as number) <= most,
      `Expected an integer from ${least} to ${most}`,
      at,
    );
  }

  graph({ StartAt, States = {} }: Graph, at: string, outerVariables: ReadonlySet<string>): void {
    const states = new Map(Object.entries(States));
    const reached = new Set([StartAt]);
    for (const name of reached) {
      const state = states.get(name);
      this.expect(state, `MISSING_TRANSITION_TARGET: There is no state '${name}'`, `${at}/States`);
      if (state) targetsOf(state).forEach((target) => reached.add(target));
    }
    const ends = [...states.values()].some(({ End, Type }) => End === true || Type === "Succeed" || Type === "Fail");
    this.expect(ends, "MISSING_END_STATE: No state is terminal", `${at}/States`);

    const variables = new Set([...outerVariables, ...[...states.values()].flatMap(assignedIn)]);
    for (const [name, state] of states) {
      const here = `${at}/States/${name}`;
      this.expect(reached.has(name), "MISSING_TRANSITION_TARGET: The state cannot be reached", here);
      this.expect(
        name && [...name].length <= QUOTAS.nameLength,
        "INVALID_STATE_NAME: A name has 1 to 80 characters",
        here,
      );
      this.expect(!this.names.has(name), "DUPLICATE_STATE_NAME: The name is used twice", here);
      this.names.add(name);
      for (const variable of assignedIn(state)) {
        this.expect(
          /^\p{ID_Start}\p{ID_Continue}{0,79}$/u.test(variable) && variable !== "states",
          `'${variable}' cannot name a variable`,
          here,
        );
        this.expect(
          !outerVariables.has(variable),
          `The variable '${variable}' is also assigned in an outer scope`,
          here,
        );
      }
      this.state(state, here);
      state.Branches?.forEach((branch, i) => this.graph(branch, `${here}/Branches[${i}]`, variables));
      if (state.ItemProcessor) this.graph(state.ItemProcessor, `${here}/ItemProcessor`, variables);
    }
  }

  private state(state: State, at: string): void {
    const { Type, QueryLanguage = this.language } = state;
    if (this.language === "JSONata")
      this.expect(
        QueryLanguage === "JSONata",
        "'QueryLanguage' can not be 'JSONPath' if set to 'JSONata' for whole state machine",
        at,
      );
    else this.expect(QueryLanguage === "JSONata", "NOT_IMPLEMENTED: JSONPath", at);
    this.expect(
      !state.Credentials || state.Credentials.RoleArn,
      "The field 'RoleArn' is required but was missing",
      `${at}/Credentials`,
    );
    if (!Object.hasOwn(FIELDS, Type)) return this.expect(false, `Unknown type '${Type}'`, at);

    const fields = FIELDS[Type];
    for (const field of Object.keys(state).filter(
      (key) => ![...fields, "Type", "Comment", "QueryLanguage"].includes(key),
    )) {
      this.expect(
        false,
        NOT_IMPLEMENTED.includes(field) ? `NOT_IMPLEMENTED: ${field}` : `Field '${field}' is not supported`,
        at,
      );
    }
    if (fields.includes("Next"))
      this.expect((state.Next !== undefined) !== (state.End === true), "Expected either 'Next' or 'End'", at);
    this.requiredFields(state, at);

    for (const field of TEMPLATES) this.template(state[field], `${at}/${field}`, []);
    this.outputs(state, at, fields.includes("Retry") ? ["result"] : []);
    state.Choices?.forEach((rule, i) => {
      this.expect(
        isExpression(rule.Condition) || typeof rule.Condition === "boolean",
        "Expected a 'Condition'",
        `${at}/Choices[${i}]`,
      );
      this.expect(rule.Next, "Expected 'Next'", `${at}/Choices[${i}]`);
      this.template(rule.Condition, `${at}/Choices[${i}]/Condition`, []);
      this.outputs(rule, `${at}/Choices[${i}]`, []);
    });
    state.Catch?.forEach((catcher, i) => this.outputs(catcher, `${at}/Catch[${i}]`, ["errorOutput"]));
    state.Retry?.forEach((retrier, i) => this.retrier(retrier, `${at}/Retry[${i}]`));
    for (const list of [state.Retry ?? [], state.Catch ?? []]) {
      list.forEach(({ ErrorEquals = [] }, i) => {
        const isAloneAndLast = ErrorEquals.length === 1 && i === list.length - 1;
        this.expect(
          ErrorEquals.length > 0 && (isAloneAndLast || !ErrorEquals.includes("States.ALL")),
          "States.ALL must be alone and last",
          at,
        );
      });
    }
  }

  private requiredFields(
    { Type, Resource = "", Credentials, Seconds, Timestamp, TimeoutSeconds, Choices, Branches, ItemProcessor }: State,
    at: string,
  ): void {
    if (Type === "Task")
      this.expect(
        [INVOKE, INVOKE_AND_WAIT].includes(Resource) || FUNCTION_ARN.test(Resource) || SYNC.test(Resource),
        `NOT_IMPLEMENTED: the resource '${Resource}'`,
        at,
      );
    this.expect(!Credentials || SYNC.test(Resource), "NOT_IMPLEMENTED: Credentials for a function", at);
    if (Type === "Wait")
      this.expect(
        (Seconds === undefined) !== (Timestamp === undefined),
        "Expected either 'Seconds' or 'Timestamp'",
        at,
      );
    if (Type === "Choice") this.expect(Choices?.length, "Expected 'Choices'", at);
    if (Type === "Parallel") this.expect(Branches?.length, "Expected 'Branches'", at);
    if (Type === "Map") this.expect(ItemProcessor, "Expected 'ItemProcessor'", at);
    this.expect(
      (ItemProcessor?.ProcessorConfig?.Mode ?? "INLINE") === "INLINE",
      "NOT_IMPLEMENTED: Distributed Map",
      at,
    );
    if (Seconds !== undefined && !isExpression(Seconds)) this.integer(Seconds, 0, `${at}/Seconds`);
    if (TimeoutSeconds !== undefined && !isExpression(TimeoutSeconds))
      this.integer(TimeoutSeconds, 1, `${at}/TimeoutSeconds`);
  }

  private retrier(
    { IntervalSeconds = 1, MaxAttempts = 3, BackoffRate = 2, MaxDelaySeconds = 1 }: Retrier,
    at: string,
  ): void {
    this.integer(IntervalSeconds, 1, `${at}/IntervalSeconds`);
    this.integer(MaxAttempts, 0, `${at}/MaxAttempts`);
    this.integer(MaxDelaySeconds, 1, `${at}/MaxDelaySeconds`, 31_622_400);
    this.expect(BackoffRate >= 1, "Expected at least 1", `${at}/BackoffRate`);
  }

  private outputs({ Output, Assign }: Outputs, at: string, readable: string[]): void {
    this.template(Output, `${at}/Output`, readable);
    this.template(Assign, `${at}/Assign`, readable);
  }

  /** `readable` are the fields of $states, beyond `input` and `context`, that exist here. */
  private template(value: unknown, at: string, readable: string[]): void {
    if (typeof value === "object" && value !== null)
      return Object.entries(value).forEach(([key, inner]) => this.template(inner, `${at}/${key}`, readable));
    if (typeof value !== "string") return;
    const isPlain = !/^\{%|%\}$/.test(value);
    if (!isExpression(value)) return this.expect(isPlain, "INVALID_JSONATA_EXPRESSION: A delimiter is missing", at);
    try {
      const { expression } = compileExpression(textOf(value));
      this.expect(!readsContext(expression.ast()), "UNSUPPORTED_JSONATA_EXPRESSION: There is no context value", at);
    } catch (error) {
      this.expect(false, `INVALID_JSONATA_EXPRESSION: ${(error as Error).message}`, at);
    }
    for (const [, field = ""] of value.matchAll(/\$states\.(result|errorOutput)\b/g)) {
      this.expect(readable.includes(field), `UNSUPPORTED_JSONATA_EXPRESSION: $states.${field} does not exist here`, at);
    }
  }
}
