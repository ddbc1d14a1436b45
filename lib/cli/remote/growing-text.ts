/** The note that a log has lost its start, and what is left of the character that was cut. */
const CUT = /^\[Only the last .*\n\uFFFD*/;

/** A shorter one may be chance, and hide that a part was missed. */
const LEAST_OVERLAP = 256;

/** The length of the longest end of `before` with which `now` starts, in linear time (Knuth, Morris and Pratt). */
function overlapOf(before: string, now: string): number {
  const borders = new Int32Array(now.length + 1);
  const extend = (length: number, character?: string): number => {
    while (length > 0 && now[length] !== character) length = borders[length] as number;
    return now[length] === character ? length + 1 : 0;
  };
  for (let i = 1; i < now.length; i++) borders[i + 1] = extend(borders[i] as number, now[i]);
  let length = 0;
  for (let i = 0; i < before.length; i++) length = extend(length, before[i]);
  return length;
}

/** A log that is read again and again. Past its limit, it loses its start. */
export class GrowingText {
  private last = "";

  /** What follows the text that it was given last. All of it, if that can no longer be found. */
  added(text: string): string {
    const { last } = this;
    this.last = text;
    if (text.startsWith(last)) return text.slice(last.length);
    const kept = text.replace(CUT, "");
    const overlap = overlapOf(last, kept);
    return overlap >= LEAST_OVERLAP ? kept.slice(overlap) : text;
  }
}
