import { useState } from "react";
import { InvalidInput } from "../../base/problems.ts";
import type { Path } from "../../base/problems.ts";
import { copyOf, valueAt } from "../../core/definition/edit/draft.ts";
import type { Written } from "../../core/definition/edit/draft.ts";
import { applyEdits } from "../../core/definition/edit/edit.ts";
import type { Edit } from "../../core/definition/edit/schema.ts";
import { isRecord } from "../../core/definition/shape.ts";
import { useTypes } from "../api/job-types.ts";

/** Text that was typed in the YAML view. With a `fault`, the definition is the last that could be read. */
export interface Yaml {
  text: string;
  fault?: string;
}

/** The definition that is being edited, with its history. Nothing here reaches the server. */
export interface Draft {
  definition: Written;
  yaml?: Yaml;
  isReadOnly: boolean;
  /** Counts the undos, redos and loads. */
  generation: number;
  /** Takes a definition in place of all that there is. */
  load: (definition: Written) => void;
  type: (yaml: Yaml, definition: Written) => void;
  /** Undefined removes a key. */
  set: (...changes: [Path, unknown][]) => void;
  /** The server's own edits. Gives false, and sets `refusal`, if one is refused. */
  edit: (edits: Edit[], from?: Written) => boolean;
  refusal: Error | null;
  refuse: (error: Error | null) => void;
  undo?: () => void;
  redo?: () => void;
}

interface State {
  definition: Written;
  yaml?: Yaml;
}

interface History {
  states: State[];
  at: number;
  generation: number;
  last?: { topic?: string; time: number };
}

const MOST_STATES = 200;
const PAUSE_MS = 1000;

export function withValues(definition: Written, changes: readonly [Path, unknown][]): Written {
  const copy = copyOf(definition);
  for (const [path, value] of changes) {
    const holder = path.slice(0, -1).reduce((each, key, i) => {
      const fits = typeof path[i + 1] === "number" ? Array.isArray(each[key]) : isRecord(each[key]);
      return (fits ? each[key] : (each[key] = {})) as Written;
    }, copy);
    if (value === undefined) delete holder[String(path.at(-1))];
    else holder[String(path.at(-1))] = value;
  }
  return copy;
}

export function useDraft(first: Written, isReadOnly: boolean): Draft {
  const { specs } = useTypes();
  const [{ states, at, generation }, setHistory] = useState<History>({
    states: [{ definition: first }],
    at: 0,
    generation: 0,
  });
  const [refusal, refuse] = useState<Error | null>(null);
  const { definition, yaml } = states[at] as State;

  /** Changes with the same `topic` in quick succession, such as the letters of a word, are undone as one. */
  const push = (next: State, topic?: string): void => {
    const time = Date.now();
    refuse(null);
    setHistory((history) => {
      const { last } = history;
      if (JSON.stringify(next) === JSON.stringify(history.states[history.at])) return history;
      const goesOn = topic !== undefined && last?.topic === topic && time - last.time < PAUSE_MS;
      const kept = [...history.states.slice(0, history.at + (goesOn ? 0 : 1)), next].slice(-MOST_STATES);
      return { ...history, states: kept, at: kept.length - 1, last: { topic, time } };
    });
  };
  const lock = isReadOnly
    ? "Only an editor can change this pipeline."
    : yaml?.fault && "Mend the YAML first, or undo: this change would replace what you typed there.";
  const replace = (next: Written, topic?: string): boolean => {
    if (lock) refuse(new Error(lock));
    else push({ definition: next }, topic);
    return !lock;
  };
  const go = (to: number): (() => void) | undefined =>
    states[to] ? () => (refuse(null), setHistory({ states, at: to, generation: generation + 1 })) : undefined;
  return {
    definition,
    yaml,
    isReadOnly,
    generation,
    load(next) {
      push({ definition: next });
      setHistory((history) => ({ ...history, generation: history.generation + 1 }));
    },
    type: (typed, next) => push({ definition: next, yaml: typed }, "yaml"),
    set: (...changes) => {
      const [[path = []] = []] = changes;
      const isSwitch = changes.some(([each, value]) =>
        [value, valueAt(definition, each)].some((one) => typeof one === "boolean"),
      );
      replace(withValues(definition, changes), changes.length === 1 && !isSwitch ? path.join() : undefined);
    },
    edit(edits, from = definition) {
      try {
        return replace(applyEdits(from, edits, specs).definition);
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
        refuse(error);
        return false;
      }
    },
    refusal,
    refuse,
    undo: go(at - 1),
    redo: go(at + 1),
  };
}
