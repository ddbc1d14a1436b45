import { isDeepStrictEqual } from "node:util";
import { quote, refuse } from "../base/problems.ts";
import type { Warning } from "../base/problems.ts";
import { examine, findReferences } from "../catalog/examine.ts";
import type { Finder } from "../catalog/examine.ts";
import { draftOf } from "../catalog/pipelines.ts";
import { asChild, candidateOf, contentOf, loadVersion } from "../catalog/versions.ts";
import type { Candidate, Version } from "../catalog/versions.ts";
import type { Child } from "../core/definition/children.ts";
import { isRecord } from "../core/definition/shape.ts";
import type { SourceFile } from "../core/definition/source-file.ts";
import type { StartRequest } from "../core/messages/start.ts";
import { startTrial } from "../operations/trial.ts";
import { startVersion } from "../runs/admission/start.ts";
import type { Started } from "../runs/lifecycle/create.ts";
import type { Services } from "../runs/services.ts";
import type { PipelineRow } from "../store/catalog/pipelines.ts";
import { loadDefinition } from "../store/definitions.ts";
import { publisher } from "./launch.ts";
import { FolderLibrary } from "./library.ts";

// `stepyard run --data` may share its folder with `serve`. It changes no pipeline that was saved through the server.

export interface Runnable extends Child {
  warnings: Warning[];
  start(request: StartRequest): Promise<Started>;
}

/** What only `stepyard run` has stored was never put in force, and its draft is its latest version. */
async function belongsToServer(services: Services, { name, live, draft }: PipelineRow): Promise<boolean> {
  const latest = await services.store.versions.latest(name);
  if (live || !latest) return true;
  const [drafted, published] = await Promise.all(
    [draft, latest].map((each) => loadDefinition(services, each.definition)),
  );
  return !isDeepStrictEqual(drafted, published);
}

async function equalVersion(services: Services, candidate: Candidate): Promise<Version | undefined> {
  for await (const { name, version } of services.store.versions.each(candidate.content.name)) {
    const found = await loadVersion(services, name, version);
    if (isDeepStrictEqual(contentOf({ content: found.row, pipeline: found.pipeline }), contentOf(candidate)))
      return found;
  }
  return undefined;
}

function runnable(services: Services, version: Version): Runnable {
  return {
    ...asChild(version),
    warnings: version.row.warnings,
    start: (request) => startVersion(services, version, request, { mayOverlap: true }),
  };
}

/** Of a server's pipeline, a file runs as the version that it equals, or else as a trial. Any other file is published. */
export function prepareRun(services: Services, top: SourceFile): Promise<Runnable> {
  const admit = async (source: SourceFile, find: Finder): Promise<Runnable> => {
    const name = isRecord(source.value) ? source.value.name : undefined;
    const saved = typeof name === "string" ? await services.store.pipelines.find(name) : undefined;
    if (!saved || !(await belongsToServer(services, saved)))
      return runnable(services, await publisher(services)(source, find));

    const examined = examine(services, source, await findReferences(source, find), saved);
    const unsaved = { ...saved, draft: await draftOf(services, saved.id, examined) };
    const candidate = await candidateOf(services, unsaved, find);
    const version = await equalVersion(services, candidate);
    if (version) return runnable(services, version);
    if (source.file !== top.file) {
      const message = `The data folder has a pipeline ${quote(saved.name)}, and none of its versions equals this child.`;
      const remedy = "Publish the file with `stepyard push`, or run with another --data folder or with none.";
      refuse([{ code: "unpublished-child", path: [], message, remedy }]);
    }
    const start = (request: StartRequest): Promise<Started> => startTrial(services, unsaved, request, find);
    return { ...examined, version: 0, warnings: candidate.content.warnings, start };
  };
  return new FolderLibrary(services.jobTypes.specs, admit).storingCodeIn(services).add(top);
}
