import { claimAll } from "../databases/claims.ts";
import type { Claim } from "../databases/claims.ts";
import { linkGraph } from "../definition/record-graph.ts";
import type { GraphEdge, GraphNode, RecordGraph } from "../definition/record-graph.ts";
import { JobFailure } from "../jobs/job.ts";
import type { JobRequest, JobTools } from "../jobs/job.ts";
import { conform } from "../records/conform.ts";
import { QueryFailure } from "../records/engine.ts";
import { NoRecords } from "../records/json-reader.ts";
import type { Column, Records } from "../records/records.ts";
import { withSession } from "../records/session.ts";
import type { Session } from "../records/session.ts";
import { REJECT_COLUMNS } from "../records/text-table.ts";
import type { Read } from "../records/text-table.ts";
import type { Graph } from "./check.ts";
import { Counters } from "./counters.ts";
import { planJoin } from "./join-plan.ts";
import { concat, join, query } from "./joiners.ts";
import type { Node } from "./node-types.ts";
import { endsInNothing, isNothing, noneOf, NOTHING } from "./nothing.ts";
import { isReader, read } from "./readers.ts";
import type { Reader } from "./readers.ts";
import { aggregate, dedup, filter, map, partition, sort } from "./transformers.ts";
import { standIn, Work } from "./work.ts";
import { write } from "./writers.ts";

// A node adds to the query that its input brings, and a writer runs it. So a chain of nodes is one DuckDB statement.
// Records are stored only where they go several ways, or into a later phase.

type Linked = GraphNode<Node>;
type Edge = GraphEdge<Node>;

export function runGraph(request: JobRequest<Graph>, tools: JobTools): Promise<string> {
  const graph = linkGraph(request.with);
  const files = graph.nodes.flatMap(({ written, enabled }) =>
    enabled && isReader(written) && "fileURL" in written ? [{ file: written.fileURL }] : [],
  );
  const targets = graph.nodes.flatMap(({ written, enabled }): Claim[] => {
    if (!enabled || isReader(written)) return [];
    return "fileURL" in written ? [{ file: written.fileURL }] : written.type === "DB_WRITER" ? [written] : [];
  });
  return withSession(request, tools, files, async (session) => {
    await claimAll(session, targets);
    const run = new GraphRun(session, graph, request.with.metadata);
    await run.pass("rehearsal");
    await run.pass("real");
    return run.report();
  });
}

class GraphRun {
  private readonly counters: Counters;
  private readonly flowing = new Map<Edge, Records>();
  /** What the rehearsal has read need not be read again. */
  private readonly opened = new Map<Linked, Read>();
  private readonly described = new Map<string, { columns?: Column[] }>();
  private readonly rejected: Record<string, number> = {};
  private readonly output = new Map<string, string>();

  constructor(
    private readonly session: Session,
    private readonly graph: RecordGraph<Node>,
    private readonly metadata: Graph["metadata"],
  ) {
    this.counters = new Counters(session.engine);
  }

  /** A phase's readers go first, and so see a file as it was even if the same phase writes it. */
  async pass(kind: "rehearsal" | "real"): Promise<void> {
    const isRehearsal = kind === "rehearsal";
    const live = this.graph.sorted.filter(({ enabled }) => enabled);
    const written = new Map<string, Linked>();
    for (const phase of [...new Set(live.map((node) => node.phase))].sort((a, b) => a - b)) {
      const nodes = live.filter((node) => node.phase === phase);
      if (isRehearsal)
        await this.openFiles(
          nodes.filter(
            (node) => isReader(node.written) && "fileURL" in node.written && this.canRehearse(node, written),
          ),
        );
      for (const node of nodes.sort((a, b) => Number(isReader(b.written)) - Number(isReader(a.written))))
        await naming(node, async () => {
          if (!isRehearsal || this.canRehearse(node, written))
            await this.perform(this.workFor(node, isRehearsal), node);
        });
      if (!isRehearsal) await this.countTheRest(nodes);
    }
  }

  report(): string {
    const edges = this.graph.edges.map(({ index, from, fromPort, to, toPort }) => ({
      from: `${from.written.id}:${fromPort}`,
      to: `${to.written.id}:${toPort}`,
      records: this.counters.of(index) ?? 0,
    }));
    for (const { from, to, records } of edges) this.session.tools.log(`${from} → ${to}: ${records}\n`);
    const disabled = this.graph.nodes.flatMap(({ enabled, written }) => (enabled ? [] : [written.id]));
    const ports = [...this.output].map(([field, list]) => `,${JSON.stringify(field)}:${list}`);
    return `${JSON.stringify({ edges, rejected: this.rejected, disabled }).slice(0, -1)}${ports.join("")}}`;
  }

  /** What an earlier phase will write is not there yet, so its reader and all after that are checked in their turn. */
  private canRehearse(node: Linked, written: Map<string, Linked>): boolean {
    const { written: settings, inputs, phase } = node;
    const place =
      "fileURL" in settings
        ? this.session.files.idOf(this.session.text(settings.fileURL))
        : "connection" in settings
          ? settings.connection
          : undefined;
    const writer = place === undefined ? undefined : written.get(place);
    if (isReader(settings)) return writer === undefined;
    if (writer?.phase === phase && "fileURL" in settings)
      throw new JobFailure(
        "InvalidFile",
        `The node ${writer.written.id} writes the same file. Bring both through a CONCAT.`,
      );
    if (place !== undefined) written.set(place, node);
    return inputs.every((edge) => this.flowing.has(edge));
  }

  /** Files are fetched, and their beginnings judged, side by side. */
  private async openFiles(readers: readonly Linked[]): Promise<void> {
    const opening = readers.map((node) =>
      naming(node, () => this.read(this.workFor(node, true), node, node.written as Reader)),
    );
    await Promise.allSettled(opening);
    for (const each of opening) await each;
  }

  private workFor({ index, inputs }: Linked, isRehearsal: boolean): Work {
    const key = JSON.stringify([index, inputs.map((edge) => this.flowing.get(edge)?.columns)]);
    const known = this.described.get(key) ?? {};
    this.described.set(key, known);
    return new Work(this.session, isRehearsal, known);
  }

  private async perform(work: Work, node: Linked): Promise<void> {
    const ports = [...new Set(node.outputs.map(({ fromPort }) => fromPort))];
    const outputs = await this.outputsOf(work, node, ports);
    for (const port of ports) {
      const edges = node.outputs.filter(({ fromPort }) => fromPort === port);
      const given = outputs[port] as Records;
      const isStored = edges.length > 1 || edges.some(({ to }) => to.enabled && to.phase > node.phase);
      const records = isStored ? await work.keep(given) : given;
      for (const edge of edges) {
        const fields =
          edge.metadata === undefined || edge === typingEdge(node) ? undefined : this.metadata[edge.metadata];
        const checked = fields
          ? conform(
              isNothing(records) ? noneOf(fields) : records,
              fields,
              `Port ${port}, with the metadata ${edge.metadata},`,
            )
          : records;
        this.flowing.set(edge, work.isRehearsal ? standIn(checked) : this.counters.mark(edge.index, checked));
      }
    }
  }

  /** By port. */
  private async outputsOf(work: Work, linked: Linked, ports: readonly number[]): Promise<(Records | undefined)[]> {
    const node = linked.written;
    if (isReader(node)) return this.read(work, linked, node);
    const inputs = new Map(linked.inputs.map((edge) => [edge.toPort, this.flowing.get(edge) as Records]));
    const [input, second] = [...inputs.values()] as [Records, Records];
    if ([...inputs.values()].some(isNothing) && (await endsInNothing(work, node, [...inputs.values()])))
      return Array<Records>(Math.max(-1, ...ports) + 1).fill(NOTHING);
    switch (node.type) {
      case "COPY":
        return Array<Records>(Math.max(...ports) + 1).fill(ports.length > 1 ? await work.keep(input) : input);
      case "FILTER":
        return filter(work, node, input, ports);
      case "DEDUP":
        return dedup(work, node, input, ports);
      case "PARTITION":
        return partition(work, node, input, ports);
      case "SORT":
        return [await sort(work, node, input)];
      case "MAP":
        return [await map(work, node, input)];
      case "AGGREGATE":
        return [await aggregate(work, node, input)];
      case "JOIN":
        return [await join(work, node, [input, second], await planJoin(this.session, linked))];
      case "CONCAT":
        return [await concat(work, new Map([...inputs].filter(([, records]) => !isNothing(records))))];
      case "SQL":
        return [await query(work, node, inputs)];
      default:
        if (!work.isRehearsal) await write(this.session, node, [...inputs.values()], this.output);
        return [];
    }
  }

  private async read(work: Work, linked: Linked, node: Reader): Promise<(Records | undefined)[]> {
    const name = typingEdge(linked)?.metadata;
    const found =
      this.opened.get(linked) ??
      (await read(work, node, name === undefined ? undefined : this.metadata[name]).catch((error: Error): Read => {
        if (!(error instanceof NoRecords)) throw error;
        const isStrict = !("dataPolicy" in node) || (node.dataPolicy ?? "strict") === "strict";
        return { records: NOTHING, rejects: isStrict ? undefined : noneOf(REJECT_COLUMNS) };
      }));
    if (node.type !== "DB_READER") this.opened.set(linked, found);
    if (found.rejects && !work.isRehearsal) this.rejected[node.id] = await this.session.engine.count(found.rejects);
    return [found.records, found.rejects];
  }

  /**
   * Reads the edges that no writer has read to their end: those into a disabled node or a later phase, and those of a
   * join, which stops early if one side is empty.
   */
  private async countTheRest(nodes: readonly Linked[]): Promise<void> {
    const isEmpty = (edge: Edge): boolean => this.counters.of(edge.index) === 0;
    for (const node of nodes.toReversed())
      for (const edge of node.outputs) {
        const { index, to } = edge;
        if (this.counters.of(index) === undefined || (to.written.type === "JOIN" && to.inputs.some(isEmpty)))
          await naming(node, () => this.session.engine.count(this.flowing.get(edge) as Records));
      }
  }
}

/** The edge whose metadata a reader parses by. */
function typingEdge({ written, outputs }: Linked): Edge | undefined {
  return isReader(written)
    ? outputs.find(({ fromPort, metadata }) => fromPort === 0 && metadata !== undefined)
    : undefined;
}

async function naming<T>({ written }: Linked, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    // A statement holds the work of several nodes, and a fault in the data may be in any of them.
    const isInData = error instanceof QueryFailure && !/^(Binder|Parser|Catalog) Error/.test(error.message);
    if (error instanceof JobFailure)
      error.message = `At ${isInData ? "or before " : ""}the node ${written.id}: ${error.message}`;
    throw error;
  }
}
