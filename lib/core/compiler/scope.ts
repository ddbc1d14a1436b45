import type { Branch, ChoiceRule, State } from "./states.ts";

/** A way out of a state that does not lead anywhere yet. */
export type Exit = { next: State } | { rule: ChoiceRule } | { otherwise: State };

/** The states of a machine's top level, or of one branch of a Parallel. */
export class Scope {
  readonly states: Record<string, State> = {};
  private startAt?: string;

  all(): State[] {
    return Object.values(this.states);
  }

  /** The first state to be added is the start. */
  add(name: string, state: State, from: readonly Exit[]): Exit[] {
    this.startAt ??= name;
    this.states[name] = state;
    for (const exit of from) {
      if ("next" in exit) exit.next.Next = name;
      else if ("rule" in exit) exit.rule.Next = name;
      else exit.otherwise.Default = name;
    }
    return [{ next: state }];
  }

  /**
   * A Choice cannot end a branch, so its exits go to a state named `endName`. Each branch gives an empty output,
   * since a Parallel's result holds them all and must stay under 256 KiB.
   */
  close(exits: readonly Exit[], endName: string): Branch {
    for (const exit of exits) if ("next" in exit) Object.assign(exit.next, { Output: {}, End: true });
    const fromChoices = exits.filter((exit) => !("next" in exit));
    if (fromChoices.length > 0) this.add(endName, { Type: "Succeed", Output: {} }, fromChoices);
    return { StartAt: this.startAt as string, States: this.states };
  }
}
