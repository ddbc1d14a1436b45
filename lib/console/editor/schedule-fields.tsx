import { useState } from "react";
import type { ReactNode } from "react";
import { nextTicks } from "../../core/definition/cron.ts";
import { scheduleSchema } from "../../core/definition/trigger-schema.ts";
import { Field } from "../ui/field.tsx";
import { scheduleInWords, timeInWords } from "../ui/words.ts";

export interface Timing {
  schedule?: string;
  timezone?: string;
}

/** The day fields of each choice. */
const DAYS = {
  "Every day": "* * *",
  "Every weekday": "* * 1-5",
  "Every Monday": "* * 1",
  "On the 1st of each month": "1 * *",
};
const [MANUAL, HOURLY, CRON] = ["Manual: started by hand", "Every hour", "A cron expression…"];

export function faultOf({ schedule }: Timing): string | undefined {
  return schedule === undefined
    ? undefined
    : scheduleSchema.safeParse(schedule).error?.issues[0]?.message.replace("\n", " ");
}

export function ScheduleFields({
  timing,
  onChange,
}: {
  timing: Timing;
  onChange: (timing: Timing) => void;
}): ReactNode {
  const { schedule, timezone = "UTC" } = timing;
  const [, minute = "0", hour = "2", days] = /^(\d\d?) (\d\d?) (.+)$/.exec(schedule ?? "") ?? [];
  const named =
    schedule === undefined
      ? MANUAL
      : schedule === "0 * * * *"
        ? HOURLY
        : Object.entries(DAYS).find(([, each]) => each === days)?.[0];
  const [isFree, setFree] = useState(named === undefined);
  const [now] = useState(Date.now);
  const choice = isFree || !named ? CRON : named;
  const set = (next?: string): void => onChange({ ...timing, schedule: next });
  const choose = (next: string): void => {
    setFree(next === CRON);
    if (next === MANUAL || next === HOURLY) set(next === MANUAL ? undefined : "0 * * * *");
    else set(next === CRON ? (schedule ?? "0 2 * * *") : `${minute} ${hour} ${DAYS[next as keyof typeof DAYS]}`);
  };
  const fault = faultOf(timing);

  return (
    <>
      <Field label="Schedule">
        {(control) => (
          <select {...control} value={choice} onChange={({ target }) => choose(target.value)}>
            {[MANUAL, HOURLY, ...Object.keys(DAYS), CRON].map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        )}
      </Field>
      {schedule !== undefined && (
        <div className="columns">
          {choice === CRON && (
            <Field label="Cron expression" error={fault} hint="Five fields, minute first">
              {(control) => (
                <input {...control} className="code" value={schedule} onChange={({ target }) => set(target.value)} />
              )}
            </Field>
          )}
          {choice in DAYS && (
            <Field label="At">
              {(control) => (
                <input
                  {...control}
                  type="time"
                  value={`${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`}
                  onChange={({ target }) =>
                    target.value && set(`${target.value.split(":").map(Number).reverse().join(" ")} ${days}`)
                  }
                />
              )}
            </Field>
          )}
          <Field label="Time zone">
            {(control) => (
              <select
                {...control}
                value={timezone}
                onChange={({ target }) => onChange({ schedule, timezone: target.value })}
              >
                {[...new Set(["UTC", timezone, ...Intl.supportedValuesOf("timeZone")])].map((each) => (
                  <option key={each}>{each}</option>
                ))}
              </select>
            )}
          </Field>
        </div>
      )}
      {schedule !== undefined && !fault && (
        <div className="ticks" role="status">
          <strong>{scheduleInWords(schedule)}</strong>
          <ol aria-label="The next ticks">
            {nextTicks(schedule, timezone, now, 3).map((tick) => (
              <li key={tick}>{timeInWords(tick, timezone)}</li>
            ))}
          </ol>
          <small>The schedule starts to count when you publish.</small>
        </div>
      )}
    </>
  );
}
