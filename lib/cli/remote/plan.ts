import { isDeepStrictEqual } from "node:util";
import { examine, findReferences } from "../../catalog/examine.ts";
import type { Finder, Found } from "../../catalog/examine.ts";
import { versionsOf } from "../../definition/catalog-job.ts";
import { referencesIn } from "../../definition/children.ts";
import type { Child, Reference } from "../../definition/children.ts";
import { formatProblem, InvalidInput } from "../../definition/problems.ts";
import type { Warning } from "../../definition/problems.ts";
import { readStored } from "../../definition/read.ts";
import { JOB_SPECS } from "../../jobs/registry.ts";
import { Library } from "../../local/library.ts";
import { LOCAL_SITE } from "../../local/site.ts";
import type { Definition, Folder } from "./folder.ts";
import { inFile } from "../../local/files.ts";
import { jobChangeOf, jobFor } from "./plan-jobs.ts";
import type { JobChange } from "./plan-jobs.ts";
import type { Snapshot } from "./snapshot.ts";

/** What a push is to do with one file. `version` is the latest once that is done. */
export interface Change extends Child {
  source: Definition;
  warnings: Warning[];
  /** Of the server's draft, if there is one. */
  etag?: string;
  savesDraft: boolean;
  /** The draft that is replaced holds edits that were never published. */
  dropsEdits: boolean;
  publishes: boolean;
}

/** These can be changed with no new version. */
const SETTINGS = ["description", "schedule"] as const;
/** How far back a version that equals the draft is looked for. Each costs a call. */
const MOST_COMPARED = 20;

/** The child that a reference will stand for once the folder has been pushed. */
async function childFor(server: Snapshot, reference: Reference, inFolder: Finder["child"]): Promise<Child | undefined> {
  const own = await inFolder(reference);
  if (own && own.version === (reference.version ?? own.version)) return own;
  const found = await server.version(reference.name, reference.version);
  if (!found) return undefined;
  const source = { value: found.definition };
  const { jobs } = await findReferences(source, {
    child: () => Promise.resolve(undefined),
    job: ({ name, text }) => server.job(name, found.jobs[text]),
  });
  // The API does not tell what lies below a version. The server checks that when the parent is saved.
  const below = { descendants: [], depth: 0 };
  return { ...below, version: found.version, pipeline: readStored(found.definition, JOB_SPECS, jobs) };
}

/** Publishing pins each child that names no version. So a parent is out of date when such a child is newer than it. */
async function hasNewerChild(
  server: Snapshot,
  { value }: Definition,
  { children }: Found,
  publishedAt: string,
): Promise<boolean> {
  for (const { name, text } of referencesIn(value).children.filter(({ version }) => version === undefined)) {
    const latest = await server.version(name);
    if (!latest || latest.version !== children?.get(text)?.version || latest.publishedAt > publishedAt) return true;
  }
  return false;
}

/**
 * A draft need not equal the latest version to be free of edits: a rollback leaves it equal to an earlier one, and a
 * change of settings puts them in force with no new version.
 */
async function hasUnpublishedEdits(server: Snapshot, name: string): Promise<boolean> {
  const draft = (await server.draft(name))?.value;
  if (!draft) return false;
  const drafted: Record<string, unknown> = draft.definition;
  const inForce = SETTINGS.filter((key) => drafted[key] === draft[key]);
  const textOf = (definition: object): string =>
    JSON.stringify(Object.entries(definition).filter(([key]) => !inForce.some((each) => each === key)));
  const latest = draft.latestVersion ?? 0;
  for (let version = latest; version > Math.max(0, latest - MOST_COMPARED); version--) {
    const found = await server.version(name, version);
    if (found && textOf(found.definition) === textOf(drafted)) return false;
  }
  return true;
}

async function changeOf(server: Snapshot, source: Definition, find: Finder): Promise<Change> {
  const found = await findReferences(source, find);
  const draft = await server.draft(source.name);
  const latest = await server.version(source.name);
  const { pipeline, warnings, descendants, depth, jobs } = examine({ site: LOCAL_SITE }, source, found, draft?.value);
  const [drafted, published] = [draft?.value, latest].map((each) => JSON.stringify(each?.definition));
  const savesDraft = drafted !== pipeline.json;
  const isNew =
    !latest ||
    published !== pipeline.json ||
    !isDeepStrictEqual(latest.jobs, versionsOf(jobs)) ||
    (await hasNewerChild(server, source, found, latest.publishedAt));
  // Publishing the same version again puts them back.
  const isInForce = SETTINGS.every((key) => draft?.value[key] === pipeline[key]);
  return {
    source,
    pipeline,
    warnings,
    descendants,
    depth,
    version: (latest?.version ?? 0) + Number(isNew),
    etag: draft?.etag,
    savesDraft,
    dropsEdits: savesDraft && (await hasUnpublishedEdits(server, source.name)),
    publishes: isNew || !isInForce,
  };
}

/** Checks every file, and changes nothing. Gives children before their parents, or throws all the problems. */
export async function planPush(
  server: Snapshot,
  { definitions, jobs, problems }: Folder,
): Promise<{ jobs: JobChange[]; pipelines: Change[] }> {
  // This comes first, so that a call that is refused is not reported as a problem of each file.
  for (const { name } of definitions) await server.version(name);

  const changes = new Map<Definition, Change>();
  const found = [...problems];
  const note = (error: unknown): void => {
    if (!(error instanceof InvalidInput)) throw error;
    found.push(...error.problems);
  };
  const jobChanges: JobChange[] = [];
  for (const job of jobs)
    await inFile(job.file, async () => jobChanges.push(await jobChangeOf(server, job))).catch(note);
  for (const definition of definitions) {
    // A library is of no more use once it has thrown.
    const library = new Library(async (file, find) => {
      const source = file as Definition;
      const inFolder: Finder["child"] = async (reference) =>
        definitions.some(({ name }) => name.toLowerCase() === reference.name.toLowerCase())
          ? find.child(reference)
          : undefined;
      const change =
        changes.get(source) ??
        (await changeOf(server, source, {
          child: (reference) => childFor(server, reference, inFolder),
          job: (reference) => jobFor(server, reference, jobChanges),
        }));
      changes.set(source, change);
      return change;
    }, definitions);
    await library.add(definition).catch(note);
  }
  // Each parent of a broken child has found that child's problems again.
  if (found.length > 0) throw new InvalidInput([...new Map(found.map((each) => [formatProblem(each), each])).values()]);
  return { jobs: jobChanges, pipelines: [...changes.values()] };
}
