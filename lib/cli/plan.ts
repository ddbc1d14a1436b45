import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { examine, findReferences } from "../catalog/examine.ts";
import type { Examined } from "../catalog/examine.ts";
import { withTypedParams } from "../core/definition/params/params.ts";
import type { Pipeline } from "../core/definition/pipeline.ts";
import { inFile } from "../core/definition/source-file.ts";
import type { SourceFile } from "../core/definition/source-file.ts";
import type { PastRun } from "../core/plan/expectation.ts";
import { planOf } from "../core/plan/plan.ts";
import type { Plan } from "../core/plan/schema.ts";
import { transitionsOf } from "../core/plan/transitions.ts";
import type { Transitions } from "../core/plan/transitions.ts";
import { withItsCode } from "../local/code/pack.ts";
import { readSourceFile } from "../local/files.ts";
import { FolderLibrary } from "../local/library.ts";
import { checkedLocally } from "../local/site.ts";
import { JOB_TYPES } from "../workers/built-in.ts";
import type { LocalOptions } from "./program.ts";
import { EXIT, formatWarning, plural, printJson, say } from "./terminal.ts";
import type { ExitStatus } from "./terminal.ts";
import { formatForecast } from "./views/plan.ts";

export interface PlanOptions extends LocalOptions {
  url?: string;
  data?: string;
}

type Counted = Examined & Transitions & { version: number };

async function pastRunsIn(data: string, pipeline: Pipeline): Promise<PastRun[]> {
  const [{ runtimeOver }, { pastRunsOf }] = await Promise.all([
    import("./remote/api/data-folder.ts"),
    import("../insight/plans.ts"),
  ]);
  const runtime = await runtimeOver(data);
  return pastRunsOf(runtime.services, pipeline).finally(() => runtime.halt());
}

async function planHere(top: SourceFile, { data, config }: PlanOptions): Promise<Plan> {
  const local = checkedLocally(dirname(top.file), JOB_TYPES, config);
  const library = new FolderLibrary<Counted>(JOB_TYPES.specs, async (source, find) => {
    const found = await findReferences(source, find);
    const examined = examine(local, source, found);
    // The library finds only what this function has given it.
    const children = found.children as ReadonlyMap<string, Counted>;
    return { ...examined, ...transitionsOf(examined.pipeline, examined.compiled, children), version: 1 };
  });
  const counted = await library.add(top);
  const past = data === undefined ? [] : await pastRunsIn(data, counted.pipeline);
  return planOf(counted, counted, Date.now(), past);
}

async function planThere(source: SourceFile, url: string): Promise<Plan> {
  const { file } = source;
  const client = await (await import("./remote/api/connect.ts")).connect({ url });
  const { API } = await import("../api/contract/api.ts");
  const pinned = await withItsCode(source, JOB_TYPES.specs);
  const yaml = pinned === source ? await readFile(file, "utf8") : JSON.stringify(withTypedParams(pinned));
  const call = { yaml, isRepeatable: true };
  return (await inFile(file, () => client.call(API.planDefinition, call))).value;
}

export async function plan(file: string, options: PlanOptions): Promise<ExitStatus> {
  const { url, data, json } = options;
  const source = await readSourceFile(file);
  const result = await (url === undefined ? planHere(source, options) : planThere(source, url));
  if (json) {
    printJson(result);
    return EXIT.ok;
  }
  const { pipeline, warnings, history } = result;
  for (const warning of warnings) say(formatWarning(file, warning));
  say(`${pipeline} has ${warnings.length > 0 ? plural(warnings.length, "warning") : "no warnings"}.\n`);
  say(formatForecast(result));
  if (!history)
    say(
      (url ?? data)
        ? "\nIt has no recent OK run there, from which to tell its duration."
        : "\nWith --url or --data, its past runs also give the duration and the critical path.",
    );
  return EXIT.ok;
}
