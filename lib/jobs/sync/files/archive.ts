import pLimit from "p-limit";
import { JobFailure } from "../../../job-kit/failure.ts";
import { pathOf } from "../../../job-kit/locations.ts";
import type { Session } from "../../../records/session.ts";
import type { Found } from "../../../records/sources/find-files.ts";

const AT_ONCE = 8;

/**
 * Has the files moved to the folder after the commit, those that were loaded earlier too. So what one run fails to move,
 * the next one does.
 */
export function archiveAfterCommit(session: Session, { folder, files: found }: Found, moveTo: string): void {
  const { files, request, tools } = session;
  const archive = pathOf(moveTo, request.params).replace(/\/?$/, "/");
  if (archive === "/") throw new JobFailure("InvalidFile", "`moveTo` does not name a folder.");
  for (const { name } of found) {
    files.checkUnguarded(archive + name);
    if (files.idOf(archive + name) === files.idOf(folder + name))
      throw new JobFailure("InvalidFile", `${folder + name} is in ${archive} already. Give \`moveTo\` another folder.`);
  }
  const move = async (name: string): Promise<void> => {
    const path = await files.find(folder + name, { isCopied: true });
    if (path === undefined) return;
    const digest = await files.digestOf(path);
    // An earlier file of that name stays.
    for (const url of [archive + name, archive + name.replace(/(?=\.[^/]*$)|$/, `-${digest.slice(0, 12)}`)]) {
      const there = await files.find(url, { isCopied: true });
      if (there === undefined) await files.writeNow(url, path);
      else if ((await files.digestOf(there)) !== digest) continue;
      return files.removeNow(folder + name);
    }
    throw new JobFailure("WriteError", `${archive} holds other files under the names for ${name}.`);
  };
  session.committer.afterwards.push(async () => {
    const failures: Error[] = [];
    await pLimit(AT_ONCE).map(found, ({ name }) => move(name).catch((error: Error) => failures.push(error)));
    const [cause] = failures;
    if (cause)
      throw new JobFailure(
        "MoveError",
        `The records are loaded, but not every file was moved. ${cause.message} The next run moves them, and loads none twice.`,
        { cause },
      );
    if (found.length > 0) tools.log(`Files moved to ${archive}: ${found.length}.\n`);
  });
}
