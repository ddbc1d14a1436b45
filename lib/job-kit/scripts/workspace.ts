import { stat } from "node:fs/promises";
import { join } from "node:path";
import type { CodeFile } from "../../core/definition/code-schema.ts";
import { writeFiles } from "../code/archive.ts";
import { fetchCode } from "../code/fetch.ts";
import { connectionUrls } from "../connections.ts";
import { JobFailure } from "../failure.ts";
import type { JobServices } from "../job-services.ts";
import type { JobTools } from "../job-type.ts";
import type { JobRequest } from "../request.ts";
import { withScratch } from "../scratch.ts";
import type { Scratch } from "../scratch.ts";
import type { WorkspaceSettings } from "./schema.ts";
import { ScriptFiles } from "./script-files.ts";

/** Where a script runs. */
export interface Workspace {
  scratch: Scratch;
  cwd: string;
  /** Whether that is a folder of the attempt's own, in the scratch folder. */
  isFresh: boolean;
  /** Whether files are copied out of it after a success. */
  hasOutputs?: boolean;
  /** The files that were pinned. */
  code: readonly CodeFile[];
  /** The URLs of its connections. */
  variables: Record<string, string>;
}

async function scriptsFolderOf({ grantsOf, folder }: JobServices, island: string): Promise<string> {
  const { scripts } = grantsOf(island);
  if (scripts === undefined) return folder;
  if ((await stat(scripts).catch(() => undefined))?.isDirectory()) return scripts;
  throw new JobFailure("FileNotFound", `The \`scripts\` of the island ${island} is ${scripts}, which is not a folder.`);
}

/** An attempt that has code, inputs or outputs gets a fresh folder with those. Any other runs in its island's folder. */
export function withWorkspace(
  request: JobRequest<WorkspaceSettings>,
  tools: JobTools,
  work: (workspace: Workspace) => Promise<string>,
): Promise<string> {
  const { island, input, code: archive } = request;
  const { inputs, outputs, connections = {}, runner } = request.with;
  return withScratch(input, async (scratch) => {
    const variables = await connectionUrls(connections, scratch.folder, request, tools);
    // That folder is not deployed to the function.
    if (!(archive ?? inputs ?? outputs) && runner !== "function")
      return work({ scratch, variables, code: [], isFresh: false, cwd: await scriptsFolderOf(tools.services, island) });

    const cwd = join(scratch.folder, "work");
    const code = archive === undefined ? [] : await fetchCode(tools.services, island, archive);
    writeFiles(cwd, code);
    const files = new ScriptFiles(scratch.folder, cwd, request, tools);
    try {
      await files.copyInputs();
      const output = await work({
        scratch,
        variables,
        code,
        isFresh: true,
        hasOutputs: Object.keys(outputs ?? {}).length > 0,
        cwd,
      });
      await files.copyOutputs(output);
      return output;
    } finally {
      await files.close();
    }
  });
}
