import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SystemClock } from "../../lib/base/clock.ts";
import { withSession } from "../../lib/records/session.ts";
import { JOB_TYPES } from "../../lib/workers/built-in.ts";
import { executeJob } from "../../lib/workers/execute.ts";
import { folderWith, START } from "./pipelines.ts";

// Runs the body of a data job with no pipeline around it, which is many times quicker.

export function servicesIn(folder, { connections = {}, buckets = {}, secrets = {}, ...more } = {}) {
  return {
    folder,
    hasLocalFiles: true,
    clock: new SystemClock(),
    jobTypes: JOB_TYPES,
    aws: { secrets: { read: async (id) => secrets[id] } },
    grantsOf: () => ({ buckets, connection: (alias) => connections[alias], secretId: (alias) => alias }),
    ...more,
  };
}

export function requestOf(type, settings, more = {}) {
  const times = { logicalTime: START, timezone: "UTC", seconds: 100, deadline: Date.now() + 100_000 };
  return {
    type,
    island: "test",
    pipeline: "case",
    step: "work",
    with: settings,
    input: "{}",
    variables: "{}",
    params: {},
    ...times,
    ...more,
  };
}

/** Gives `{output, text, error, log, read, folder}`. `grants` go to `servicesIn`, and the other options into the request. */
export async function runJob(type, settings, { files = {}, folder = folderWith(files), grants, signal, ...more } = {}) {
  const request = requestOf(type, JOB_TYPES.named(type).schema.parse(settings), more);
  const { output: text, error, log } = await executeJob(servicesIn(folder, grants), request, { signal });
  const read = (name, encoding = "utf8") => readFileSync(join(folder, name), encoding);
  return { output: text && JSON.parse(text), text, error, log, read, folder };
}

export function inSession(folder, reads, work, { log = () => undefined, ...more } = {}) {
  const tools = { services: servicesIn(folder), signal: new AbortController().signal, log, redact: (text) => text };
  return withSession(requestOf("test", {}, more), tools, reads, work);
}
