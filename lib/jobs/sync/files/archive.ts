import { JobFailure } from "../../../job-kit/failure.ts";
import { pathOf } from "../../../job-kit/files/locations.ts";
import type { Entry } from "../../../job-kit/files/stored-file.ts";
import type { Session } from "../../../records/session.ts";
import type { Found } from "../../../records/sources/find-files.ts";
import { forFiles } from "../../../records/sources/pieces.ts";

/** The folder of `moveTo`. */
export class FileArchive {
  private readonly folder: string;

  constructor(
    private readonly session: Session,
    moveTo: string,
  ) {
    this.folder = pathOf(moveTo, session.request.params).replace(/\/?$/, "/");
    if (this.folder === "/") throw new JobFailure("InvalidFile", "`moveTo` does not name a folder.");
  }

  readonly holds = async ({ name }: Entry, digest: string): Promise<boolean> =>
    (await this.placeFor(name, digest)).isThere;

  /** Also moves those that were loaded earlier. So what one run fails to move, the next one does. */
  takeAfterCommit({ folder, files: found }: Found): void {
    const { files, committer, tools } = this.session;
    for (const { name, link } of found) {
      if (link !== undefined)
        throw new JobFailure(
          "InvalidFile",
          `${folder + link} is a link, which would be left broken if its file were moved. Keep links out of the pattern, or set \`onlyNew\` in the place of \`moveTo\`.`,
        );
      files.checkUnguarded(this.folder + name);
      if (files.idOf(this.folder + name) === files.idOf(folder + name))
        throw new JobFailure(
          "InvalidFile",
          `${folder + name} is in ${this.folder} already. Give \`moveTo\` another folder.`,
        );
    }
    committer.afterwards.push(async () => {
      const failures: Error[] = [];
      await forFiles(found, ({ name }) =>
        this.move(folder + name, name).catch((error: Error) => void failures.push(error)),
      );
      const [cause] = failures;
      if (cause)
        throw new JobFailure(
          "MoveError",
          `The records are loaded, but not every file was moved. ${cause.message} The next run moves them, and loads none twice.`,
          { cause },
        );
      if (found.length > 0) tools.log(`Files moved to ${this.folder}: ${found.length}.\n`);
    });
  }

  private async move(from: string, name: string): Promise<void> {
    const { files } = this.session;
    const path = await files.find(from, { isCopied: true });
    if (path === undefined) return;
    const { url, isThere } = await this.placeFor(name, await files.digestOf(path));
    await (isThere ? files.removeNow(from) : files.moveNow(from, url));
  }

  /** An earlier file of that name stays. */
  private async placeFor(name: string, digest: string): Promise<{ url: string; isThere: boolean }> {
    const { files } = this.session;
    for (const own of [name, name.replace(/(?=\.[^/]*$)|$/, `-${digest.slice(0, 12)}`)]) {
      const url = this.folder + own;
      const there = await files.digestOf(await files.find(url, { isCopied: true }));
      if (there === "" || there === digest) return { url, isThere: there !== "" };
    }
    throw new JobFailure("WriteError", `${this.folder} holds other files under the names for ${name}.`);
  }
}
