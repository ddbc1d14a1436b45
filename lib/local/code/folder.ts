import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import type { Stats } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import ignore from "ignore";
import type { Ignore } from "ignore";
import { configAbove } from "../site.ts";

/** A file or a folder that may be part of the code. */
export interface CodeEntry {
  /** From the definition's folder, with / between its parts. */
  path: string;
  /** With every link followed. */
  real: string;
  stats: Stats;
}

const isInside = (folder: string, path: string): boolean =>
  !isAbsolute(relative(folder, path)) && relative(folder, path).split(sep)[0] !== "..";

const rulesOf = (lines: string[]): Ignore => ignore({ ignorecase: false, allowRelativePaths: true }).add(lines);

const readIfThere = (file: string): string =>
  statOf(file)?.isFile() ? new TextDecoder().decode(readFileSync(file)) : "";

/** Undefined too for a link that leads nowhere, or in a circle. */
function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/** The lists of ignored files that are not in the tree. Git knows where they are, if it is installed. */
function excludeFilesOf(repository: string): string[] {
  const ask = (...args: string[]): string | undefined =>
    spawnSync("git", args, { cwd: repository, encoding: "utf8" }).stdout?.trim();
  const users =
    ask("config", "--path", "core.excludesFile") ||
    join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
  const isLinked = statOf(join(repository, ".git"))?.isFile();
  const own = (isLinked && ask("rev-parse", "--git-path", "info/exclude")) || ".git/info/exclude";
  return [users, own].map((file) => resolve(repository, file));
}

/** A definition's folder, less what never belongs to its code. */
export class CodeFolder {
  private readonly root: string;
  /** The highest folder whose .gitignore counts. */
  private readonly top: string;
  /** As an installed example is. The rules that ignore it then do not count, and all others do. */
  private readonly isItselfIgnored: boolean = false;
  private readonly rules = new Map<string, Ignore>();

  constructor(folder: string) {
    this.root = realpathSync(folder);
    const config = configAbove(this.root);
    this.top = repositoryOf(this.root) ?? (config ? dirname(config) : this.root);
    this.isItselfIgnored = this.isIgnored(this.root, true);
    if (this.isItselfIgnored) this.rules.clear();
  }

  /** Gives why it is left out, if it is. */
  find(path: string): CodeEntry | string {
    const named = join(this.root, path);
    const stats = statOf(named);
    if (!stats) return "does not exist";
    if (!stats.isFile() && !stats.isDirectory()) return "is neither a file nor a folder";
    const real = realpathSync(named);
    if (!isInside(this.root, real)) return "is a link that leaves the folder";
    for (const each of new Set([named, real])) {
      const parts = relative(this.root, each).split(sep);
      if (parts.some((part) => part.startsWith("."))) return "is hidden";
      if (parts.includes("__pycache__")) return "is Python's cache";
      if (this.isIgnored(each, stats.isDirectory())) return "is ignored by git";
    }
    return { path: relative(this.root, named).split(sep).join("/"), real, stats };
  }

  /** The entry itself if it is a file, and else the files below it. A link back up the tree is passed over. */
  *filesAt(entry: CodeEntry, above: readonly string[] = []): Generator<CodeEntry> {
    if (entry.stats.isFile()) yield entry;
    if (entry.stats.isFile() || above.some((each) => isInside(entry.real, each))) return;
    for (const name of readdirSync(entry.real)) {
      const path = join(entry.path, name);
      if (name.includes("\uFFFD") && !statOf(join(this.root, path)))
        throw Object.assign(new Error(`the name of ${path} is not UTF-8`), { syscall: "scandir" });
      const found = this.find(path);
      if (typeof found !== "string") yield* this.filesAt(found, [...above, entry.real]);
    }
  }

  /** As in git, the nearest rule decides, and nothing inside an ignored folder can be taken back. */
  private isIgnored(path: string, isFolder: boolean): boolean {
    if (path === this.top) return false;
    if (this.isIgnored(dirname(path), true)) return true;
    for (let folder = dirname(path); ; folder = dirname(folder)) {
      const name = relative(folder, path).split(sep).join("/");
      const { ignored, unignored } = this.rulesIn(folder).test(isFolder ? `${name}/` : name);
      if (ignored || unignored || folder === this.top) return ignored;
    }
  }

  private rulesIn(folder: string): Ignore {
    let rules = this.rules.get(folder);
    if (rules) return rules;
    const files = [...(existsSync(join(folder, ".git")) ? excludeFilesOf(folder) : []), join(folder, ".gitignore")];
    const root =
      this.isItselfIgnored && !isInside(this.root, folder) && relative(folder, this.root).split(sep).join("/");
    const lines = files.flatMap((file) => readIfThere(file).split(/\r?\n/));
    rules = rulesOf(lines.filter((line) => !root || !rulesOf([line]).ignores(`${root}/`)));
    this.rules.set(folder, rules);
    return rules;
  }
}
