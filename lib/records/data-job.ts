import * as z from "zod";
import { defineJob, MOST_SECONDS } from "../job-kit/job-type.ts";
import type { JobType } from "../job-kit/job-type.ts";
import { keepingDownloads } from "./http/downloads.ts";

/** The keys that the `with` of every job on DuckDB has. */
export const dataJobFields = {
  runner: z
    .enum(["function", "container"])
    .optional()
    .describe("container is for work that is too large or too long for Lambda"),
};

/**
 * A type of job that works on records. Its module holds the schema, which the API and every command load. So `run`
 * imports the code that does the work, and with it DuckDB, only when it is called.
 */
export function defineDataJob<With extends z.output<z.ZodObject<typeof dataJobFields>>>(
  job: Omit<JobType<With>, "form" | "mostSeconds" | "runsIn" | "variant">,
): JobType<With> {
  return defineJob({
    ...job,
    runsIn: "data",
    // Any source may be a URL. A job that takes secrets for work of its own may use them anywhere.
    takesSecrets: true,
    keepsSecretsToRequests: !job.takesSecrets,
    run: (request, tools) => keepingDownloads(request, () => job.run(request, tools)),
    variant: ({ runner }) => (runner === "container" ? { form: "callback", mostSeconds: MOST_SECONDS.container } : {}),
  });
}
