import * as types from "./job-types.ts";
import { JobRegistry } from "./registry.ts";

/** Only entry points import this. They pass it on to all else. */
export const JOB_TYPES = new JobRegistry(Object.values(types));
