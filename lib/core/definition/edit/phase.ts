import * as z from "zod";
import { quote, refuse } from "../../../base/problems.ts";
import type { Finding } from "../../../base/problems.ts";
import { findNode, linkGraph, phasesAfterRaising } from "../record-graph.ts";
import type { Draft } from "./draft.ts";
import type { EditOf } from "./schema.ts";

/** As much of a record graph as phases depend on. The rest may be unfinished. */
const outline = z.object({
  nodes: z.array(
    z.object({ id: z.string(), type: z.string(), guiName: z.string().optional(), phase: z.number().optional() }),
  ),
  edges: z.array(z.object({ from: z.string(), to: z.string() })).optional(),
});

export function setPhase(draft: Draft, { id, node: name, phase }: EditOf<"setPhase">): void {
  const step = draft.step(id);
  const { data } = outline.safeParse(draft.written(step).with);
  if (!data)
    return draft.refuse("id", {
      code: "invalid-value",
      message: `${quote(id)} holds no record graph.`,
      remedy: "Name a dataflow step that is written in place.",
    });
  const findings: Finding[] = [];
  const node = findNode(linkGraph(data).nodes, name, [...draft.editPath, "node"], findings) ?? refuse(findings);
  const { from: higher } = node.inputs.find(({ from }) => from.phase > phase) ?? {};
  if (higher) {
    const message = `${quote(name)} reads from ${quote(higher.written.id)}, which is in phase ${higher.phase}.`;
    draft.refuse("phase", { code: "invalid-value", message, remedy: "Lower that node first." });
  }
  for (const [{ index }, raised] of phasesAfterRaising(node, phase))
    draft.set([...step.path, "with", "nodes", index, "phase"], raised);
}
