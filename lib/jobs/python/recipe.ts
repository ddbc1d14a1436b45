import { posix } from "node:path";
import { digest } from "../../base/digest.ts";
import type { CodeFile } from "../../core/definition/code-schema.ts";
import { JobFailure } from "../../job-kit/failure.ts";

/**
 * All that an environment is built from. uv is shown these files and no others, and their hash names the environment.
 * So a reference that is missed here fails the build, and never leaves a stale environment in use.
 */
export interface Recipe {
  /** The file that uv is given. */
  entry: string;
  files: CodeFile[];
}

/** Hidden, so that no file of the code has this name. */
const LIST_FILE = ".requirements.txt";

/** uv would find it, though it is no part of the recipe. */
const ABSOLUTE_PATH =
  /(?:^[ \t]*|(?<!\S)(?:-[rcf]|--requirement|--constraint|--find-links)[ \t=]*|@[ \t]*|\b(?:path|find-links)\s*=[\s[]*["'])((?:file:)?~?\/[^\s"']*)/m;

/** Windows PowerShell saves the output of `pip freeze` as UTF-16. */
function textOf({ content }: CodeFile): string {
  return content.toString(content[0] === 0xff && content[1] === 0xfe ? "utf16le" : "utf8").replace(/^\uFEFF/, "");
}

/** The words that may be paths. A package's name is none, though a folder may have it too. */
function pathsIn(file: CodeFile): string[] {
  const text = textOf(file).replace(/(^|\s)#.*/g, "$1");
  const outside = ABSOLUTE_PATH.exec(text)?.[1];
  if (outside)
    throw new JobFailure(
      "RequirementsError",
      `The requirements name ${outside}, which is a path on one machine. Put the file in \`code\`, and name it like ./wheels/a.whl.`,
    );
  if (file.path.endsWith(".toml")) {
    const values =
      text.match(/\b(path|find-links|dependencies\s*=\s*\{\s*file)\s*=\s*(\[[^\]]*\]|"[^"]*"|'[^']*')/g) ?? [];
    return values.flatMap((value) => [...value.matchAll(/["']([^"']+)["']/g)].map(([, path = ""]) => path));
  }
  if (/^\s*(-e|--editable)\b/m.test(text))
    throw new JobFailure(
      "RequirementsError",
      `${file.path} asks for an editable install, which cannot be reused. Remove the -e.`,
    );
  const options = text.matchAll(
    /(?<!\S)(?:-[rcf]|--requirement|--constraint|--find-links)[\s=]*(\S.*?)(?=\s+-|\s*$)/gm,
  );
  const packages = text.matchAll(/(?:^|@)[ \t]*(?:file:)?(\.[^\s;[]*|[\w.+-]+(?:\/[^\s;[]*|\.whl|\.tar\.gz|\.zip))/gm);
  return [...options, ...packages].map(([, path = ""]) => path);
}

export function recipeOf(requirements: string | string[], code: readonly CodeFile[]): Recipe {
  const first = Array.isArray(requirements)
    ? { path: LIST_FILE, content: Buffer.from(requirements.join("\n")), isExecutable: false }
    : code.find(({ path }) => path === requirements);
  if (!first) throw new JobFailure("FileNotFound", `The code has no file ${String(requirements)}.`);

  const [files, lists] = [new Set([first]), new Set([first])];
  for (const list of lists) {
    // uv looks for some kinds of path beside the list, and for others in the folder where it runs.
    const named = pathsIn(list).flatMap((path) =>
      [".", posix.dirname(list.path)].map((from) => posix.join(from, path, ".")),
    );
    for (const file of code) {
      if (named.some((each) => each === "." || `${file.path}/`.startsWith(`${each}/`))) files.add(file);
      if (named.includes(file.path) && !/\.(whl|gz|zip)$/.test(file.path)) lists.add(file);
    }
  }
  return { entry: first.path, files: [...files] };
}

export function hashOfRecipe({ entry, files }: Recipe): string {
  return digest(JSON.stringify([entry, files.map(({ path, content }) => [path, digest(content, 32)])]), 32);
}

/** The other files of the recipe. What is wrong with the requirements shows when they are built. */
export function filesReferredBy(requirements: string | string[], code: readonly CodeFile[]): string[] {
  try {
    return recipeOf(requirements, code)
      .files.slice(1)
      .map(({ path }) => path);
  } catch (error) {
    if (error instanceof JobFailure) return [];
    throw error;
  }
}
