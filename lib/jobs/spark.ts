import { writeFile } from "node:fs/promises";
import * as z from "zod";
import { quote } from "../definition/problems.ts";
import { fill } from "../definition/template.ts";
import { pathOf, placeOf } from "../records/places.ts";
import { sqlText } from "../records/schema.ts";
import type { Services } from "../services.ts";
import { confOf, emrFields, hiveStatementsOf, nextOnEmr, runClient, scriptOf } from "./emr.ts";
import type { EmrJob } from "./emr.ts";
import { defineJob, JobFailure } from "./job.ts";
import type { JobRequest, JobTools } from "./job.ts";
import { isOnPath } from "./process.ts";
import { argumentText, notHere, withService } from "./service-job.ts";
import type { ServiceTools } from "./service-job.ts";
import { scalaClass, scalaDriver, scalaShellInput, sqlDriver } from "./spark-drivers.ts";

const file = z.string().min(1);
const PROGRAMS = ["file", "python", "scala", "sql"] as const;

const schema = z
  .strictObject({
    ...emrFields,
    file: file.optional().describe("A jar or a Python file"),
    class: z
      .string()
      .regex(/^[A-Za-z_][\w.$]*$/, { error: "This is not the name of a class.\nWrite it like com.example.Load." })
      .optional()
      .describe("The main class of a jar"),
    python: z.string().min(1).optional().describe("A PySpark script"),
    scala: z.string().min(1).optional().describe("A Scala script, which has `spark` and `args`"),
    sql: sqlText.optional().describe("One or more statements of Spark SQL"),
    args: z.array(argumentText).optional(),
    jars: z.array(file).optional(),
    pyFiles: z.array(file).optional(),
  })
  .refine((settings) => PROGRAMS.filter((key) => settings[key] !== undefined).length === 1, {
    error: `A spark job runs one program.\nGive exactly one of: ${PROGRAMS.join(", ")}.`,
  })
  .refine((settings) => !settings.class || settings.file, {
    path: ["class"],
    error: "Only a jar has a class.\nName the jar in `file`.",
  })
  .refine(({ sql, args }) => !(sql && args), {
    path: ["args"],
    error: "SQL takes no arguments.\nWrite ${name} in it instead.",
  });
type Request = JobRequest<z.output<typeof schema>>;

function locate(services: Services, { island, params }: Request, template: string): string {
  const place = placeOf(services, island, pathOf(template, params));
  const location = "path" in place ? place.path : `s3://${place.Bucket}/${place.Key}`;
  // Spark reads a comma as the start of another file, and the rest as a pattern or a URL's parts.
  if (!/[,*?#[\]{}\p{Cc}]/u.test(location)) return location;
  throw new JobFailure("InvalidFile", `Spark would not read ${quote(location)} as the name of one file.`);
}

function propertiesOf(services: Services, request: Request): Record<string, string> {
  const conf = confOf(request);
  const lists = { "spark.jars": request.with.jars, "spark.submit.pyFiles": request.with.pyFiles };
  for (const [name, files = []] of Object.entries(lists))
    if (files.length > 0)
      conf[name] = [conf[name], ...files.map((each) => locate(services, request, each))].filter(Boolean).join(",");
  return conf;
}

const argsOf = ({ with: { args = [] }, params }: Request): string[] => args.map((text) => fill(text, params));

async function runHere(request: Request, tools: JobTools): Promise<string> {
  const { file, class: main, python = "", scala, sql } = request.with;
  const program = sql ? "spark-sql" : scala ? "spark-shell" : "spark-submit";
  if (!(await isOnPath(program))) throw notHere(`There is no ${program} on PATH`);
  const conf = Object.entries(propertiesOf(tools.services, request));
  const start = [program, ...conf.flatMap(([name, value]) => ["--conf", `${name}=${value}`])];
  const command = async (script: string): Promise<string[]> => {
    if (sql) return [...start, "-f", script];
    if (scala) {
      await writeFile(`${script}.input`, scalaShellInput(script, argsOf(request)));
      return [...start, "-I", `${script}.input`];
    }
    const entry = file ? locate(tools.services, request, file) : script;
    return [...start, ...(main ? ["--class", main] : []), entry, ...argsOf(request)];
  };
  const script = sql
    ? { name: "query.sql", text: scriptOf(hiveStatementsOf(sql, request.params)) }
    : { name: scala ? "script.scala" : "stepyard-script.py", text: scala ? scalaClass(scala) : python };
  return runClient({ ...script, command }, request, tools);
}

async function emrJobOf(request: Request, { services, stage }: ServiceTools): Promise<EmrJob> {
  const { file, class: main, python = "", scala, sql } = request.with;
  const script = sql ? sqlDriver(hiveStatementsOf(sql, request.params)) : scala ? scalaDriver(scala) : python;
  const sparkSubmit = {
    entryPoint: file ? locate(services, request, file) : await stage("stepyard-script.py", script),
    entryPointArguments: argsOf(request),
    ...(main && { sparkSubmitParameters: `--class ${main}` }),
  };
  return { jobDriver: { sparkSubmit }, classification: "spark-defaults", properties: propertiesOf(services, request) };
}

export const spark = withService(
  defineJob({
    type: "spark",
    schema,
    templates: ["file", "sql", "args", "jars", "pyFiles", "conf"],
    runsIn: "container",
    run: runHere,
  }),
  { next: (request, tools) => nextOnEmr(request, tools, () => emrJobOf(request, tools)) },
);
