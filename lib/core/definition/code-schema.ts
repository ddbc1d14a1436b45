import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { oneOrMany } from "./name-schema.ts";

// A definition names its files. The command line packs them into one archive, and writes what it has packed into the
// definition as `pinned`. So whatever keeps, compares or restores a definition does the same for its code.

const withoutDots = (path: string): string => path.replace(/^(!?)(\.\/)+/, "$1");
const staysInside = (path: string): boolean => !/^!?\/|\\|\0|(^|[/!])\.\.(\/|$)/.test(path);
const OUTSIDE = {
  error: "This is not a path inside the folder.\nWrite it like src/rank.py, with no .. and no backslash.",
};

/** The name of a file, from the definition's folder. */
export const codePath = z
  .string()
  .min(1)
  .max(1000)
  .refine(staysInside, OUTSIDE)
  .refine((path) => !path.includes("${"), { error: "This path cannot use a parameter.\nName one file." })
  .transform(withoutDots);

export const archiveId = z.string().regex(/^[0-9a-f]{64}$/, { error: "This is not a SHA-256.\nGive 64 hex digits." });

/** A tar file has a header for each file, and pads each to a whole block. */
export const MOST_ARCHIVE_BYTES = LIMITS.codeBytes + (LIMITS.codeFiles + 1) * 8192;

export const pinSchema = z.strictObject({
  archive: archiveId.describe("The SHA-256 of the tar file"),
  code: z.array(z.string()).optional().describe("The patterns that chose the files"),
  files: z.record(z.string(), z.string()).describe("By path: a hash of the content, and +x for the run bit"),
  texts: z.record(z.string(), z.string()).optional().describe("The SQL files that steps name"),
  includes: z
    .record(z.string(), z.array(z.string()))
    .optional()
    .describe("By requirements: the files that they refer to"),
});

export type Pin = z.output<typeof pinSchema>;

export interface CodeFile {
  path: string;
  content: Buffer;
  isExecutable: boolean;
}

/** The keys that pipelines and catalog jobs have for their code. */
export const codeFields = {
  code: oneOrMany(z.string().min(1).max(1000).refine(staysInside, OUTSIDE).transform(withoutDots))
    .optional()
    .describe("Files, folders and patterns that belong to the version, such as src or sql/*.sql"),
  pinned: pinSchema.optional().describe("Written by `stepyard push`"),
};

/** For the schema of a job type that takes its text either inline, under `key`, or from a `file`. */
export function inlineOrFile(key: string): (settings: Record<string, unknown>, context: z.RefinementCtx) => void {
  return (settings, context) => {
    const isInline = settings[key] !== undefined;
    if (isInline !== (settings.file !== undefined)) return;
    const message = isInline
      ? `Both \`${key}\` and \`file\` are given.\nKeep one.`
      : `"${key}" is missing.\nAdd "${key}", or name a "file".`;
    context.addIssue({ code: "custom", path: [isInline ? "file" : key], message });
  };
}
