import { keepPreviousData, useQueries, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { API } from "../../api/contract/api.ts";
import { formatPath } from "../../base/problems.ts";
import type { Written } from "../../core/definition/edit/draft.ts";
import type { Kind } from "../../core/definition/outcomes.ts";
import { isRecord } from "../../core/definition/shape.ts";
import type { Plan } from "../../core/plan/schema.ts";
import { ApiError, client } from "../api/client.ts";
import { useTypes } from "../api/job-types.ts";
import { queryOf, requestFor } from "../api/queries.ts";
import type { Mark } from "../canvas/picture.ts";
import { sketchOf } from "../canvas/pipeline-picture.ts";
import type { Sketch } from "../canvas/pipeline-picture.ts";
import { useSettled } from "../ui/hooks.ts";

/** A problem or a warning. `path` starts inside its step, or at the top if it has none. */
export interface Finding extends Mark {
  step?: string;
  code?: string;
  path: string;
}

export interface Findings {
  all: Finding[];
  plan?: Plan;
}

/** A catalog job's kind decides its branches, so the jobs that the steps name are read too. */
export function useSketch(definition: Written): Sketch {
  const { specs } = useTypes();
  const stepsIn = (holder: unknown): unknown[] =>
    isRecord(holder) && Array.isArray(holder.steps) ? (holder.steps as unknown[]) : [];
  const named = [
    ...new Set(
      stepsIn(definition)
        .flatMap((step) => [step, ...stepsIn(step)])
        .flatMap((step) => (isRecord(step) && typeof step.job === "string" ? [step.job] : [])),
    ),
  ];
  const jobs = useQueries({
    queries: named.map((text) => ({ ...queryOf(API.getJob, requestFor(text)), staleTime: 60_000 })),
    combine: (results) =>
      JSON.stringify(
        results.flatMap(({ data }, i) => (data ? [[named[i], { type: data.type, kind: data.kind }]] : [])),
      ),
  });
  return useMemo(
    () => sketchOf(definition, specs, new Map(JSON.parse(jobs) as [string, { type: string; kind: Kind }][])),
    [definition, specs, jobs],
  );
}

/** The server checks the definition at each pause, as it will on saving. */
export function useFindings(sketch: Sketch): Findings {
  const checked = useSettled(sketch);
  const text = JSON.stringify(checked.definition);
  const { data } = useQuery({
    queryKey: ["plan", text],
    queryFn: async ({ signal }): Promise<Findings> => {
      if (checked.steps.length === 0) return { all: [] };
      try {
        const { value: plan } = await client.call(API.planDefinition, { json: text, signal });
        return {
          plan,
          all: plan.warnings.map(({ code, step, message, remedy = "" }) => ({
            code,
            tone: "warning",
            step,
            path: "",
            text: `${message} ${remedy}`,
          })),
        };
      } catch (error) {
        if (!(error instanceof ApiError) || error.problems.length === 0) throw error;
        return {
          all: error.problems.map(({ path, message, remedy }) => ({
            tone: "error",
            text: `${message} ${remedy}`,
            ...locate(checked, path),
          })),
        };
      }
    },
    placeholderData: keepPreviousData,
    gcTime: 10_000,
  });
  return data ?? NONE;
}

const NONE: Findings = { all: [] };

/** A member comes after its block, so the last step that fits is the nearest. */
function locate({ steps }: Sketch, path: string): Pick<Finding, "step" | "path"> {
  const step = steps.findLast((each) => path.startsWith(formatPath(each.path)));
  return step ? { step: step.id, path: path.slice(formatPath(step.path).length + 1) } : { path };
}
