import { constants, existsSync } from "node:fs";
import { chmod, copyFile, lstat, mkdir, realpath, rename, stat } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import type { Staged } from "../../aws/files.ts";
import { quote } from "../../base/problems.ts";
import { JobFailure } from "../failure.ts";
import { JobFiles } from "../files/job-files.ts";
import { LocalTurn } from "../files/local-turn.ts";
import { pathOf } from "../files/locations.ts";
import type { JobTools } from "../job-type.ts";
import type { JobRequest } from "../request.ts";
import type { WorkspaceSettings } from "./schema.ts";

interface Transfer {
  /** In the working directory. */
  name: string;
  url: string;
}

/** A script's `inputs` and `outputs`. */
export class ScriptFiles {
  private readonly files: JobFiles;
  private readonly inputs: Transfer[];
  private readonly outputs: Transfer[];
  private readonly turns: LocalTurn[] = [];

  /** Refuses what it can before anything is copied or run. */
  constructor(
    scratch: string,
    private readonly cwd: string,
    { island, params, with: settings }: JobRequest<WorkspaceSettings>,
    private readonly tools: JobTools,
  ) {
    const read = (map: Record<string, string> = {}): Transfer[] =>
      Object.entries(map).map(([name, template]) => ({ name, url: pathOf(template, params) }));
    this.files = new JobFiles(scratch, island, tools);
    [this.inputs, this.outputs] = [read(settings.inputs), read(settings.outputs)];

    // Such a file would pass for an output that the script never wrote.
    const taken = [...this.inputs, ...this.outputs].find(({ name }) => existsSync(join(cwd, name)));
    if (taken)
      throw new JobFailure(
        "InvalidFile",
        `The code has a ${quote(taken.name)} too. Give the input or output another name.`,
      );
    const ids = this.outputs.map(({ url }) => this.files.idOf(url));
    const twice = this.outputs.find((_, i) => ids.indexOf(ids[i] as string) !== i);
    if (twice) throw new JobFailure("InvalidFile", `Two outputs go to ${twice.url}. Give each its own file.`);
  }

  /** At each local file that is changed in place. */
  private async takeTurns(): Promise<void> {
    const [read, written] = [this.inputs, this.outputs].map(
      (list) => new Map(list.map(({ url }) => [this.files.idOf(url), url])),
    );
    for (const [id, url] of [...(written ?? [])].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const location = this.files.locationOf(url);
      if (!read?.has(id) || !("path" in location)) continue;
      const turn = new LocalTurn(location.path);
      this.turns.push(turn);
      await turn.begin("write", this.tools.signal);
    }
  }

  async close(): Promise<void> {
    for (const turn of this.turns) turn.end();
    await this.files.close();
  }

  async copyInputs(): Promise<void> {
    await this.takeTurns();
    for (const { name } of [...this.inputs, ...this.outputs])
      await mkdir(dirname(join(this.cwd, name)), { recursive: true });
    const moved = new Map<string, string>();
    for (const { name, url } of this.inputs) {
      const [fetched, target] = [await this.files.open(url, { isCopied: true }), join(this.cwd, name)];
      const source = moved.get(fetched);
      await (source ? copyFile(source, target, constants.COPYFILE_FICLONE) : rename(fetched, target));
      moved.set(fetched, target);
      await chmod(target, 0o644);
    }
  }

  /** A container's link to a file of its image would lead to another file here. */
  private async faultOf(name: string): Promise<string | undefined> {
    const path = join(this.cwd, name);
    if (!(await lstat(path).catch(() => undefined))) return "was not written";
    const real = await realpath(path).catch(() => "");
    if (!real.startsWith((await realpath(this.cwd)) + sep)) return "is a link to no file in the working directory";
    return (await stat(real)).isFile() ? undefined : "is a folder or a device";
  }

  /** None shows before all have been written, and nothing is written for an `output` that would fail the step. */
  async copyOutputs(output: string): Promise<void> {
    if (this.outputs.length === 0) return;
    this.tools.checkOutput(output);
    for (const { name, url } of this.outputs) {
      const fault = await this.faultOf(name);
      if (fault) throw new JobFailure("MissingOutput", `The output ${quote(name)} ${fault}, so no output was copied.`);
      await this.files.putMade(url, join(this.cwd, name));
    }
    const pending: Staged[] = [];
    try {
      for await (const staged of this.files.stageAll()) pending.push(staged);
      for (const turn of this.turns) await turn.refuseIfChanged();
      this.tools.signal.throwIfAborted();
      for (; pending[0]; pending.shift()) await pending[0].commit();
    } finally {
      await Promise.allSettled(pending.map((staged) => staged.discard()));
    }
  }
}
