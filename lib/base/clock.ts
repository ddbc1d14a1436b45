/** Times are milliseconds since 1970. */
export interface Clock {
  now(): number;
  /** Calls back at that time, unless the function that it returns is called first. */
  at(time: number, callback: () => void): () => void;
  sleepUntil(time: number): Promise<void>;
}

/** Node runs a longer timeout at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

export class SystemClock implements Clock {
  now(): number {
    return Date.now();
  }

  at(time: number, callback: () => void): () => void {
    let timer: NodeJS.Timeout;
    const arm = (): void => {
      const delay = Math.min(Math.max(time - Date.now(), 0), LONGEST_TIMEOUT);
      timer = setTimeout(() => (Date.now() >= time ? callback() : arm()), delay);
    };
    arm();
    return () => clearTimeout(timer);
  }

  sleepUntil(time: number): Promise<void> {
    return new Promise((resolve) => this.at(time, resolve));
  }
}
