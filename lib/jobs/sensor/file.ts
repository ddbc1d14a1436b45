import { tmpdir } from "node:os";
import { setTimeout } from "node:timers/promises";
import { JobFailure, NOT_YET } from "../../job-kit/failure.ts";
import { JobFiles } from "../../job-kit/files/job-files.ts";
import { Pattern } from "../../job-kit/files/pattern.ts";
import type { JobTools } from "../../job-kit/job-type.ts";
import type { JobRequest } from "../../job-kit/request.ts";

/** SFTP gives times in whole seconds. */
const SETTLE_MS = 2000;
/** A file that is older needs no second listing. It leaves room for a server whose clock is behind. */
const RECENT_MS = 3_600_000;

/** It only lists, so nothing is written to the scratch folder. */
export async function lookForFile(file: string, { island, params }: JobRequest, tools: JobTools): Promise<string> {
  const pattern = Pattern.of(file, params);
  const files = new JobFiles(tmpdir(), island, tools);
  try {
    const found = await files.matching(pattern);
    const urls = found.map(({ name }) => pattern.folder + name);
    if (urls[0] === undefined) throw new JobFailure(NOT_YET, "There is no such file.");
    // S3 shows an object only when it is whole. A disk or a server shows a file from its first byte.
    if (!("Bucket" in files.locationOf(urls[0])) && found.some(({ modified }) => modified > Date.now() - RECENT_MS)) {
      await setTimeout(SETTLE_MS, undefined, { signal: tools.signal });
      if (JSON.stringify(await files.matching(pattern)) !== JSON.stringify(found))
        throw new JobFailure(NOT_YET, "A file is still being written.");
    }
    return JSON.stringify({ files: urls });
  } finally {
    await files.close();
  }
}
