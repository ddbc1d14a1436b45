import type { Clock } from "../../base/clock.ts";
import { ServiceError } from "./transport.ts";
import type { Responder } from "./transport.ts";

/** EventBridge Scheduler's one-time schedules, in memory. `ring` gets each target's input. */
export function localScheduler(clock: Clock, ring: (input: unknown) => void): Responder {
  const schedules = new Map<string, () => void>();
  return ({ method, path, body }) => {
    const name = decodeURIComponent(path.split("/").at(-1) ?? "");
    const refuse = (error: string, message: string, status = 400): Promise<never> =>
      Promise.reject(new ServiceError(error, message, status));
    const cancel = schedules.get(name);
    if (!/^[\w.-]{1,64}$/.test(name)) return refuse("ValidationException", `Invalid name: ${name}`);
    if (method === "POST" && cancel) return refuse("ConflictException", `Schedule ${name} already exists.`, 409);
    if (method !== "POST" && !cancel)
      return refuse("ResourceNotFoundException", `Schedule ${name} does not exist.`, 404);
    if (method === "DELETE") schedules.delete(name);
    else {
      const { ScheduleExpression, Target } = JSON.parse(body.toString()) as {
        ScheduleExpression: string;
        Target: { Input: string };
      };
      const time = /^at\((\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\)$/.exec(ScheduleExpression)?.[1];
      if (!time)
        return refuse(
          "ValidationException",
          `The embedded runtime has only at() schedules, not ${ScheduleExpression}.`,
        );
      schedules.set(
        name,
        clock.at(Date.parse(`${time}Z`), () => ring(JSON.parse(Target.Input))),
      );
    }
    cancel?.();
    return Promise.resolve({ status: 200, body: "{}" });
  };
}
