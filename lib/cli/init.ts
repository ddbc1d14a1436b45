import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { InvalidInput } from "../base/problems.ts";
import { SCHEMA_KINDS, schemaText } from "./schemas.ts";
import { IGNORED, starterFiles } from "./starter.ts";
import { EXIT, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";

const INSTALLED = "node_modules/stepyard/dist/schemas";
/** Hidden, so that `push` passes over it. */
const COPIES = ".schemas";

/** From the project to the schemas of a Stepyard that is installed in it or above it. These follow each upgrade. */
function installedSchemas(project: string): string | undefined {
  for (let folder = project, up = ""; ; folder = dirname(folder), up += "../") {
    if (existsSync(join(folder, INSTALLED))) return (up || "./") + INSTALLED;
    if (folder === dirname(folder)) return undefined;
  }
}

function filesFor(project: string): Record<string, string> {
  const installed = installedSchemas(project);
  const files = starterFiles((kind) => `${installed ?? `./${COPIES}`}/${kind}.json`);
  // A path to a global install, or into npx's cache, would hold only on this machine.
  if (!installed) for (const kind of SCHEMA_KINDS) files[`${COPIES}/${kind}.json`] = schemaText(kind);
  return files;
}

/** A link that leads nowhere counts too. */
function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function refuseTaken(paths: readonly string[]): void {
  const problem = { code: "exists", path: "", message: "This file exists, so nothing was written." };
  const remedy = "Give init another folder, or move the file.";
  const problems = paths.filter(isTaken).map((file) => ({ file, ...problem, remedy }));
  if (problems.length > 0) throw new InvalidInput(problems);
}

function writeProject(folder: string): { files: string[]; toIgnore: string[] } {
  mkdirSync(folder, { recursive: true });
  const files = filesFor(realpathSync(folder));
  const gitignore = join(folder, ".gitignore");
  if (!isTaken(gitignore)) files[".gitignore"] = `${IGNORED.join("\n")}\n`;
  const ignored = (files[".gitignore"] ?? readFileSync(gitignore, "utf8")).split(/\/?\r?$\n?/m);
  refuseTaken(Object.keys(files).map((name) => join(folder, name)));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { flag: "wx" });
  }
  return { files: Object.keys(files), toIgnore: IGNORED.filter((line) => !ignored.includes(line.slice(0, -1))) };
}

function shellWord(path: string): string {
  const word = path.startsWith("-") ? `./${path}` : path;
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function nextCommands(folder: string): string[] {
  const stepyard = installedSchemas(realpathSync(folder)) ? "npx stepyard" : asCalled();
  return [
    ...(resolve(folder) === process.cwd() ? [] : [`cd ${shellWord(folder)}`]),
    `${stepyard} run pipeline.yaml`,
    `${stepyard} run pipeline.yaml --param file=bad-orders.csv`,
    `${stepyard} test pipeline.test.yaml`,
  ];
}

/** The bare name works only if it was found on the user's own PATH, and not on the one that npx makes. */
function asCalled(): string {
  const [, program = ""] = process.argv;
  const isOnPath = !program.endsWith(".mjs") && !program.includes("node_modules");
  return isOnPath ? "stepyard" : `node ${shellWord(realpathSync(program))}`;
}

export function init(folder: string, { json }: { json?: boolean }): ExitStatus {
  let written: ReturnType<typeof writeProject>;
  try {
    written = writeProject(folder);
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const remedy = "Give a folder that you can write to.";
    throw new InvalidInput([{ code: "unwritable", file: folder, path: "", message: `${message}.`, remedy }]);
  }
  const { files, toIgnore } = written;
  const next = nextCommands(folder);
  if (json) printJson({ folder: resolve(folder), files, toIgnore, next });
  else {
    for (const name of files) say(`Wrote ${join(folder, name)}`);
    if (toIgnore.length > 0) say(`Kept your .gitignore. Add to it: ${toIgnore.join(" ")}`);
    say(["\nNext:", ...next].join("\n  "));
  }
  return EXIT.ok;
}
