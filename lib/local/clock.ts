import { SystemClock } from "../base/clock.ts";
import type { Clock } from "../base/clock.ts";

/** A clock that also knows whether the embedded runtime is at work. */
export interface RuntimeClock extends Clock {
  /** All work that does I/O goes through here. */
  hold<T>(work: () => Promise<T>): Promise<T>;
  /** Resolves when no work is under way; on a simulated clock, when no timer is left either. */
  idle(): Promise<void>;
}

export class RealClock extends SystemClock implements RuntimeClock {
  private readonly held = new Set<Promise<unknown>>();

  async hold<T>(work: () => Promise<T>): Promise<T> {
    const promise = work();
    this.held.add(promise);
    return promise.finally(() => this.held.delete(promise));
  }

  async idle(): Promise<void> {
    while (this.held.size > 0) await Promise.allSettled(this.held).then(() => new Promise(setImmediate));
  }
}

interface Timer {
  time: number;
  callback: () => void;
}

/**
 * Time stands still while any work is under way, and then jumps to the next timer. Timers fire one at a time, each
 * after all that the one before caused, and those of the same moment in the order in which they were set.
 */
export class SimulatedClock implements RuntimeClock {
  private readonly timers: Timer[] = [];
  private readonly waiters: (() => void)[] = [];
  private busy = 0;
  private looking = false;

  constructor(private time: number) {}

  now(): number {
    return this.time;
  }

  at(time: number, callback: () => void): () => void {
    const timer = { time: Math.max(time, this.time), callback };
    this.timers.splice(this.timers.findLastIndex((other) => other.time <= timer.time) + 1, 0, timer);
    this.lookSoon();
    return () => {
      const index = this.timers.indexOf(timer);
      if (index >= 0) this.timers.splice(index, 1);
    };
  }

  /** Only for held work, which stops holding the clock while it sleeps. */
  sleepUntil(time: number): Promise<void> {
    this.busy--;
    return new Promise((resolve) =>
      this.at(time, () => {
        this.busy++;
        resolve();
      }),
    );
  }

  async hold<T>(work: () => Promise<T>): Promise<T> {
    this.busy++;
    try {
      return await work();
    } finally {
      this.busy--;
      this.lookSoon();
    }
  }

  idle(): Promise<void> {
    this.lookSoon();
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  /** The interpreter does no I/O, so it has come to rest by the time that an immediate runs. */
  private lookSoon(): void {
    if (this.looking) return;
    this.looking = true;
    setImmediate(() => {
      this.looking = false;
      if (this.busy > 0) return;
      const timer = this.timers.shift();
      if (!timer) return this.waiters.splice(0).forEach((resolve) => resolve());
      this.time = timer.time;
      timer.callback();
      this.lookSoon();
    });
  }
}
