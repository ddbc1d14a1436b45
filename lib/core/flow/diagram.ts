/** A boolean function: twice the number of its node, plus one if it is negated. Equal functions are equal numbers. */
export type Formula = number;

export const NEVER: Formula = 0;
export const ALWAYS: Formula = 1;

export function not(formula: Formula): Formula {
  return formula ^ 1;
}

const SLOTS = 2 ** 16;
const FIRST_ALLOWANCE = 60_000;
const MOST_FOR_ONE_TASK = 10_000;

function keyOf(a: number, b: number, c = 0): number {
  return Math.imul(Math.imul(a, 0x9e3779b1) ^ Math.imul(b, 0x85ebca6b) ^ c, 0xc2b2ae35) >>> 16;
}

class TooHard extends Error {}
const TOO_HARD = new TooHard();

/** Reduced, ordered binary decision diagrams. They can grow exponentially, so all work on them is rationed. */
export class Diagram {
  private readonly nodes = [{ variable: 0, low: NEVER, high: NEVER, sameKey: 0 }];
  /** The newest node of each key. A Map, whose keys would not fit in 32 bits, takes several times as long. */
  private readonly newest = new Int32Array(SLOTS);
  /** Two formulas and their conjunction for each key. A newer one replaces it. */
  private readonly conjunctions = new Int32Array(3 * SLOTS);
  private variables = 0;
  private allowance = FIRST_ALLOWANCE;
  private floor = 0;

  /** The newest is tested first, so that adding a step to a chain takes constant time. */
  variable(): Formula {
    return this.node(++this.variables, NEVER, ALWAYS);
  }

  /** Gives nothing if the task takes too long. It brings `share` steps of work, and may use some that others left. */
  attempt(share: number, task: () => Formula): Formula | undefined {
    this.allowance += share;
    this.floor = Math.max(0, this.allowance - MOST_FOR_ONE_TASK);
    try {
      return task();
    } catch (error) {
      if (error instanceof TooHard) return undefined;
      throw error;
    }
  }

  all(formulas: readonly Formula[]): Formula {
    return formulas.toSorted((a, b) => this.topOf(a) - this.topOf(b)).reduce((a, b) => this.and(a, b), ALWAYS);
  }

  any(formulas: readonly Formula[]): Formula {
    return not(this.all(formulas.map(not)));
  }

  private and(a: Formula, b: Formula): Formula {
    if (a > b) return this.and(b, a);
    if (a === NEVER || a === not(b)) return NEVER;
    if (a === ALWAYS || a === b) return b;
    const { conjunctions } = this;
    const at = 3 * keyOf(a, b);
    if (conjunctions[at] === a && conjunctions[at + 1] === b) return conjunctions[at + 2] as Formula;
    if (this.allowance <= this.floor) throw TOO_HARD;
    this.allowance--;
    const variable = Math.max(this.topOf(a), this.topOf(b));
    const low = this.and(this.given(a, variable, "low"), this.given(b, variable, "low"));
    const high = this.and(this.given(a, variable, "high"), this.given(b, variable, "high"));
    const result = this.node(variable, low, high);
    conjunctions[at] = a;
    conjunctions[at + 1] = b;
    conjunctions[at + 2] = result;
    return result;
  }

  private topOf(formula: Formula): number {
    return this.nodes[formula >> 1]?.variable ?? 0;
  }

  private given(formula: Formula, variable: number, side: "low" | "high"): Formula {
    const node = this.nodes[formula >> 1];
    if (node?.variable !== variable) return formula;
    return (side === "low" ? node.low : node.high) ^ (formula & 1);
  }

  private node(variable: number, low: Formula, high: Formula): Formula {
    if (low === high) return low;
    if (low & 1) return not(this.node(variable, not(low), not(high)));
    const key = keyOf(low, high, variable);
    const sameKey = this.newest[key] as number;
    for (let number = sameKey, node; number > 0 && (node = this.nodes[number]); number = node.sameKey)
      if (node.variable === variable && node.low === low && node.high === high) return 2 * number;
    this.newest[key] = this.nodes.length;
    return 2 * (this.nodes.push({ variable, low, high, sameKey }) - 1);
  }
}
