import { formatBytes, LIMITS } from "../../../base/limits.ts";
import { JobFailure } from "../../../job-kit/failure.ts";
import type { Archive } from "./archive.ts";
import { unescaped, visit } from "./xml.ts";

/** A phonetic run says how the text is pronounced, and is no part of it. */
export const isTextRun = (name: string, parent: string): boolean => name === "t" && parent !== "rPh";

/** The texts that cells refer to by number. As bytes, millions of them take a fraction of what strings would. */
export class SharedStrings {
  private bytes = Buffer.alloc(1 << 16);
  /** Where each text starts, and then where the last one ends. */
  private starts = new Uint32Array(1 << 10);
  private count = 0;

  static async of(archive: Archive, part?: string): Promise<SharedStrings> {
    const strings = new SharedStrings();
    if (part === undefined) return strings;
    let whole = "";
    const check = (more: number): void => {
      if (strings.size + more > LIMITS.workbookTextBytes)
        throw new JobFailure(
          "InvalidFile",
          `${archive.name} has more than the limit of ${formatBytes(LIMITS.workbookTextBytes)} of different texts. Split it, or use CSV.`,
        );
    };
    await visit(archive, part, {
      open: () => undefined,
      close(name, text, parent) {
        if (isTextRun(name, parent)) check((whole += unescaped(text)).length);
        if (name !== "si") return;
        strings.add(whole);
        check(0);
        whole = "";
      },
    });
    return strings;
  }

  at(index: number): string | undefined {
    if (!(Number.isInteger(index) && index >= 0 && index < this.count)) return undefined;
    return this.bytes.toString("utf8", this.starts[index], this.starts[index + 1]);
  }

  private get size(): number {
    return (this.starts[this.count] as number) + this.count * Uint32Array.BYTES_PER_ELEMENT;
  }

  private add(text: string): void {
    const start = this.starts[this.count] as number;
    const end = start + Buffer.byteLength(text);
    if (end > this.bytes.length) {
      // Pages that are never written take no memory.
      const larger = Buffer.allocUnsafeSlow(Math.max(end, 4 * this.bytes.length));
      this.bytes.copy(larger, 0, 0, start);
      this.bytes = larger;
    }
    if (this.count + 1 === this.starts.length) {
      const larger = new Uint32Array(2 * this.starts.length);
      larger.set(this.starts);
      this.starts = larger;
    }
    this.bytes.write(text, start);
    this.starts[++this.count] = end;
  }
}
