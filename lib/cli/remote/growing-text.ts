/** Enough to find the place again in all but the most repetitive of logs. */
const REMEMBERED = 4096;

/** A log that is read again and again. Past its limit, it loses its start. */
export class GrowingText {
  private length = 0;
  private end = "";

  /** What follows the text that it was given last. All of it, if that can no longer be found. */
  added(text: string): string {
    const { length, end } = this;
    const isInPlace = text.startsWith(end, length - end.length);
    const found = isInPlace ? length - end.length : text.lastIndexOf(end, length - end.length);
    [this.length, this.end] = [text.length, text.slice(-REMEMBERED)];
    return found < 0 ? text : text.slice(found + end.length);
  }
}
