import { quote } from "../definition/problems.ts";
import { Conflict } from "../errors.ts";
import type { Services } from "../services.ts";
import { removeJob, usersOf } from "./jobs.ts";
import { eachVersion } from "./versions.ts";

/** A version holds its own copy of its jobs, so a publish that races with this still runs. */
export async function deleteJob(services: Services, name: string): Promise<void> {
  const isThisJob = ([text]: [string, number]): boolean => text.split("@")[0]?.toLowerCase() === name.toLowerCase();
  for await (const { pipeline } of usersOf(services, name)) {
    for await (const { name: user, version, jobVersions } of eachVersion(services, pipeline)) {
      if (jobVersions.some(isThisJob))
        throw new Conflict(
          `The job ${quote(name)} cannot be deleted. Version ${version} of ${quote(user)} refers to it.`,
        );
    }
  }
  await removeJob(services, name);
}
