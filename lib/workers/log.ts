import { formatBytes, LIMITS } from "../base/limits.ts";
import type { HiddenValues } from "../job-kit/secrets/secrets.ts";
import type { WorkerServices } from "./services.ts";

const PUBLISH_MS = 1000;

/** Keeps the end of a log, where its errors are. */
export class LogTail {
  private kept = "";
  private cut = false;
  /** Counts what has been added. */
  revision = 0;

  constructor(private readonly hidden: HiddenValues) {}

  add(text: string): void {
    this.kept += text;
    this.revision++;
    if (this.kept.length > 2 * LIMITS.logBytes) this.trim();
  }

  /** While the job `isRunning`, this leaves out an end that may be the start of a secret. */
  text({ isRunning = false } = {}): string {
    this.trim();
    const { redactor } = this.hidden;
    const clean = redactor.redact(isRunning ? this.hidden.settledPartOf(this.kept) : this.kept);
    // The cut may have gone through a secret.
    return this.cut
      ? `[Only the last ${formatBytes(LIMITS.logBytes)} of this log is kept.]\n${clean.slice(redactor.reach)}`
      : clean;
  }

  private trim(): void {
    const bytes = Buffer.from(this.kept);
    if (bytes.length <= LIMITS.logBytes) return;
    this.kept = bytes.subarray(-LIMITS.logBytes).toString();
    this.cut = true;
  }
}

/**
 * Each second, if the log has grown, writes all of it to the bucket. It is redacted whole each time, so it does not
 * matter how the output was divided into chunks. Gives a function that ends this.
 */
export function publishLog({ aws }: WorkerServices, key: string | undefined, tail: LogTail): () => void {
  if (key === undefined) return () => undefined;
  let [published, isBusy] = [0, false];
  const publish = async (): Promise<void> => {
    const { revision } = tail;
    if (isBusy || revision === published) return;
    isBusy = true;
    try {
      await aws.objects.put(key, tail.text({ isRunning: true }));
      published = revision;
    } catch {
      // The next second tries again, and the job's result has the log too.
    }
    isBusy = false;
  };
  const timer = setInterval(() => void publish(), PUBLISH_MS);
  return () => clearInterval(timer);
}
