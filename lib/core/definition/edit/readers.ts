import { quote, refuse } from "../../../base/problems.ts";
import type { Finding } from "../../../base/problems.ts";
import { namedIn } from "../pipeline.ts";
import type { Step } from "../pipeline.ts";
import { KeyedDocuments } from "./documents.ts";
import type { Reader } from "./documents.ts";
import type { Draft, Graph } from "./draft.ts";
import { asName, mayPick, readsOf } from "./reads.ts";
import type { Name } from "./reads.ts";

/** A condition or an expression that an edit would leave reading what is no longer there. */
export type Broken = Omit<Finding, "path"> & { step?: string };

/** As in: the `with.expr` of "load". */
export function describeReader({ step, path }: Pick<Reader, "step" | "path">): string {
  return step ? `The \`${path.slice(step.path.length).join(".")}\` of ${quote(step.id)}` : "The pipeline's `output`";
}

/** Compares what each expression and condition reads before and after an edit that keeps ids as they are. */
export function brokenReaders(draft: Draft, after: Graph): Broken[] {
  const gone = [...draft.graph.byId.keys()].filter((id) => !after.byId.has(id));
  const before = new Map(
    new KeyedDocuments(draft.graph, draft.original).readers().map((reader) => [describeReader(reader), reader]),
  );

  const expressions = new KeyedDocuments(after, draft.definition).readers().flatMap((reader): Broken[] => {
    const old = before.get(describeReader(reader));
    const [was, now] = old ? [readsOf(old), readsOf(reader)] : [];
    if (!was || !now) return [];
    const [lost] = [...without(was.found, now.found), ...without(now.missing, was.missing)];
    const name = gone.find((id) => mayPick(was, id)) ?? lost?.value;
    if (name === undefined) return [];
    if (gone.includes(name)) return [stillRead(reader, name)];
    const example = after.byId.has(name) ? asName(name) : "ID";
    return [
      {
        code: "input-changed",
        step: reader.step?.id,
        message: `${describeReader(reader)} reads ${quote(name)} from a document that this edit gives another shape.`,
        remedy: `Read it as $steps.${example}.output first, which does not depend on the edges.`,
      },
    ];
  });
  const conditions = after.steps.flatMap((step) =>
    namedIn(step.when)
      .filter(({ id }) => gone.includes(id))
      .map(({ id }) => stillRead({ step, path: [...step.path, "when"] }, id)),
  );
  return [...conditions, ...expressions];
}

export function refuseBrokenReaders(draft: Draft, key: string, after: Graph): void {
  const broken = brokenReaders(draft, after);
  if (broken.length > 0)
    refuse(broken.map(({ code, message, remedy }) => ({ code, path: [...draft.editPath, key], message, remedy })));
}

function stillRead(reader: { step?: Step; path: Reader["path"] }, id: string): Broken {
  const message = `${describeReader(reader)} reads ${quote(id)}, which this edit removes.`;
  return { code: "still-read", step: reader.step?.id, message, remedy: `Take ${quote(id)} out of it first.` };
}

function without(names: readonly Name[], others: readonly Name[]): Name[] {
  const positions = new Set(others.map(({ position }) => position));
  return names.filter(({ position }) => !positions.has(position));
}
