import { JobFailure } from "../../job-kit/failure.ts";
import type { Session } from "../../records/session.ts";
import { settled } from "../../records/setting-schema.ts";
import { placesIn, secondsIn } from "../../records/values/interpret.ts";
import { THRESHOLD } from "./schema.ts";
import type { Check } from "./schema.ts";

export type Verdict = "OK" | "WARNING" | "KO";

/** `amount` is failing rows, or for freshness seconds. A percentage is one of `total`. */
export type Judge = (amount: number, total: number) => Verdict;

interface Threshold {
  size: number;
  isShare: boolean;
  isPassed: (amount: number, total: number) => boolean;
}

const fixed = (size: number): Threshold => ({ size, isShare: false, isPassed: (amount) => amount > size });

/** In whole numbers, since as floats 7 of 100 is more than 7%. */
function share(percent: string): Threshold {
  const [parts, whole] = [BigInt(percent.replace(".", "")), 100n * 10n ** BigInt(placesIn(percent))];
  return {
    size: Number(percent),
    isShare: true,
    isPassed: (amount, total) => BigInt(amount) * whole > parts * BigInt(total),
  };
}

export function judgeOf(session: Session, check: Check, where: string): Judge {
  const read = (key: "warnAbove" | "koAbove"): Threshold | undefined => {
    const [setting, what] = [check[key], `${where}: \`${key}\``];
    if (setting === undefined) return undefined;
    if (check.type === "freshness") return fixed(secondsIn(session, setting, what));
    const text = settled(session.text(setting), THRESHOLD, what);
    return text.endsWith("%") ? share(text.slice(0, -1).trim()) : fixed(Number(text));
  };
  const given = read("warnAbove");
  const ko = read("koAbove") ?? (given ? undefined : fixed(0));
  if (given && ko && given.isShare === ko.isShare && given.size > ko.size)
    throw new JobFailure("InvalidSetting", `${where}: \`warnAbove\` is more than \`koAbove\`. Swap them.`);
  // All data has some age, so freshness has no warning of its own accord.
  const warning = given ?? (check.type === "freshness" ? undefined : fixed(0));
  return (amount, total) => (ko?.isPassed(amount, total) ? "KO" : warning?.isPassed(amount, total) ? "WARNING" : "OK");
}

export function worstOf(verdicts: readonly Verdict[]): Verdict {
  return verdicts.includes("KO") ? "KO" : verdicts.includes("WARNING") ? "WARNING" : "OK";
}
