export interface Remark {
  where: string;
  message: string;
  /** A person must decide it. Until then the pipeline is refused. */
  isLoss: boolean;
}

/** Stops the conversion of one part of a graph. The message says what a person must decide. */
export class Undecided extends Error {
  override readonly name = "Undecided";
}

export function undecided(message: string): never {
  throw new Undecided(message);
}

export class Remarks {
  private readonly byText = new Map<string, Remark>();

  get all(): Remark[] {
    return [...this.byText.values()];
  }

  decide(where: string, message: string): void {
    this.byText.set(where + message, { where, message, isLoss: true });
  }

  note(where: string, message: string): void {
    this.byText.set(where + message, { where, message, isLoss: false });
  }

  /** Undefined if `convert` met a point to decide. */
  attempt<T>(where: string, convert: () => T): T | undefined {
    try {
      return convert();
    } catch (error) {
      if (!(error instanceof Undecided)) throw error;
      return void this.decide(where, error.message);
    }
  }
}
