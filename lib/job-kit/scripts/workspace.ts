import { stat } from "node:fs/promises";
import { join } from "node:path";
import { writeFiles } from "../code/archive.ts";
import { fetchCode } from "../code/fetch.ts";
import { JobFailure } from "../failure.ts";
import type { JobServices } from "../job-services.ts";
import type { JobTools } from "../job-type.ts";
import type { JobRequest } from "../request.ts";
import { withScratch } from "../scratch.ts";
import type { Scratch } from "../scratch.ts";

/** Where a script runs. */
export interface Workspace {
  scratch: Scratch;
  cwd: string;
}

async function scriptsFolderOf({ grantsOf, folder }: JobServices, island: string): Promise<string> {
  const { scripts } = grantsOf(island);
  if (scripts === undefined) return folder;
  if ((await stat(scripts).catch(() => undefined))?.isDirectory()) return scripts;
  throw new JobFailure("FileNotFound", `The \`scripts\` of the island ${island} is ${scripts}, which is not a folder.`);
}

/** An attempt that has code gets a fresh copy of it. Any other runs in its island's folder. */
export function withWorkspace(
  { island, input, code }: JobRequest,
  { services }: JobTools,
  work: (workspace: Workspace) => Promise<string>,
): Promise<string> {
  return withScratch(input, async (scratch) => {
    if (code === undefined) return work({ scratch, cwd: await scriptsFolderOf(services, island) });
    const cwd = join(scratch.folder, "work");
    writeFiles(cwd, await fetchCode(services, island, code));
    return work({ scratch, cwd });
  });
}
