import * as z from "zod";
import { LIMITS } from "../../base/limits.ts";
import { codePath } from "../../core/definition/code-schema.ts";
import { MAIN_SETTING } from "../../core/definition/job-spec.ts";
import { nameSchema } from "../../core/definition/name-schema.ts";
import { paramsSchema } from "../../core/definition/params/schema.ts";

const nameInFolder = z.string().refine((name) => !/[\\\0]|\$\{|(^|\/)\.{0,2}(\/|$)/.test(name), {
  error:
    "This is not a name inside the working directory.\nWrite it like ratings.csv or in/ratings.csv, with no parameter.",
});

const fileMap = z
  .record(nameInFolder, z.string().min(1))
  .refine((files) => Object.keys(files).length <= LIMITS.scriptFiles, {
    error: `There are more than ${LIMITS.scriptFiles} files.\nUse a forEach, or put them in one archive.`,
  });

/** What is put around a program. */
export const workspaceFields = {
  inputs: fileMap.optional().describe("By its name in the working directory: a file to copy there first"),
  outputs: fileMap.optional().describe("By its name in the working directory: where a file goes after a success"),
  connections: paramsSchema(nameSchema)
    .optional()
    .describe("By the name of a variable: the database whose URL it holds"),
};

export type WorkspaceSettings = z.output<z.ZodObject<typeof workspaceFields>>;

const sourceFields = {
  script: z.string().min(1).optional().meta(MAIN_SETTING),
  file: codePath.optional().describe("A file of the code, in place of `script`"),
  ...workspaceFields,
};

/** The keys of `with` that every type of script has. */
export function scriptFields(program: string): typeof sourceFields {
  return { ...sourceFields, script: sourceFields.script.meta({ ...MAIN_SETTING, description: `Run by ${program}` }) };
}
