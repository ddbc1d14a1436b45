import * as z from "zod";
import { codePath } from "../../core/definition/code-schema.ts";
import { MAIN_SETTING } from "../../core/definition/job-spec.ts";

const sourceFields = {
  script: z.string().min(1).optional().meta(MAIN_SETTING),
  file: codePath.optional().describe("A file of the code, in place of `script`"),
};

/** The keys of `with` that every type of script has. */
export function scriptFields(program: string): typeof sourceFields {
  return { ...sourceFields, script: sourceFields.script.meta({ ...MAIN_SETTING, description: `Run by ${program}` }) };
}
