import { useMemo, useState } from "react";
import type { ReactNode } from "react";
import { API } from "../../../api/contract/api.ts";
import { useTypes } from "../../api/job-types.ts";
import { requestFor, useGet } from "../../api/queries.ts";
import { Canvas } from "../../canvas/canvas.tsx";
import { Loaded } from "../../ui/feedback.tsx";
import { drawingOf, graphPictureOf } from "./graph-picture.ts";

interface Counts {
  edges?: { records: number }[];
}

interface FixedProps {
  /** The step's own. */
  settings?: unknown;
  /** The catalog job that has them instead, like `totals@3`. */
  job?: string;
  /** The step of a run, whose output has the count of records on each edge. */
  output?: { id: string; step: string };
}

/** A record graph that can only be looked at: that of a run, or of a catalog job. */
export function FixedGraph({ settings: own, job, output }: FixedProps): ReactNode {
  const types = useTypes();
  const [selected, setSelected] = useState<string>();
  const text = useGet(API.getStepOutput, output).data;
  const data = useMemo(() => (text ? (JSON.parse(text) as Counts | null) : undefined), [text]);
  const found = useGet(API.getJob, requestFor(job));
  const settings = job ? found.data?.definition.with : own;
  const picture = useMemo(
    () =>
      graphPictureOf(drawingOf(settings, types), {
        label: ({ index }) => data?.edges?.[index]?.records.toLocaleString("en"),
      }),
    [settings, types, data],
  );
  const canvas = <Canvas picture={picture} selected={selected} onSelect={setSelected} />;
  return job ? <Loaded query={found}>{() => canvas}</Loaded> : canvas;
}
