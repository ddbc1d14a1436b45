import { useQuery } from "@tanstack/react-query";
import type { UseQueryResult } from "@tanstack/react-query";
import * as z from "zod";
import { API } from "../../api/contract/api.ts";
import type { JobSpec } from "../../core/definition/job-spec.ts";
import { client } from "./client.ts";
import { inlined } from "./json-schema.ts";
import type { Schema } from "./json-schema.ts";

export interface Types {
  /** For the functions that read and edit definitions. The server checks each `with`. */
  specs: JobSpec[];
  /** Of each type's `with`. */
  schemas: ReadonlyMap<string, Schema>;
  step: Record<string, Schema>;
}

async function loadTypes(): Promise<Types> {
  const { step, items } = (await client.call(API.listJobTypes, {})).value;
  return {
    specs: items.map(({ waits, ...spec }) => ({
      ...spec,
      schema: z.unknown(),
      form: "call",
      delay: waits ? () => 0 : undefined,
    })),
    schemas: new Map(items.map(({ type, schema }) => [type, inlined(schema)])),
    step: inlined(step).properties ?? {},
  };
}

export function useTypesQuery(): UseQueryResult<Types> {
  return useQuery({ queryKey: ["types"], queryFn: loadTypes, staleTime: "static" });
}

/** The shell shows no page before they have come. */
export function useTypes(): Types {
  return useTypesQuery().data as Types;
}
