import * as z from "zod";
import { NotFound } from "../../base/errors.ts";
import { CHILD_SPECS } from "../../core/definition/children.ts";
import { valueAt } from "../../core/definition/edit/draft.ts";
import { stepFields } from "../../core/definition/schema.ts";
import { ROLES } from "../../core/messages/roles.ts";
import type { Role } from "../../core/messages/roles.ts";
import { may } from "../../environment/access.ts";
import { JobFailure, onlyJobFailure } from "../../job-kit/failure.ts";
import { itemAt } from "../../runs/documents/item-list.ts";
import { shownJson } from "../../runs/documents/sensitive.ts";
import { StepView } from "../../runs/documents/step-view.ts";
import { runWithList } from "../../runs/reruns/kept.ts";
import { flowOf } from "../../runs/run.ts";
import type { Services } from "../../runs/services.ts";
import { findUnit } from "../../runs/unit.ts";
import { EDITOR_ROUTES } from "../contract/editor.ts";
import { reply } from "../handler.ts";
import type { Handlers } from "../handler.ts";
import { HttpError } from "../problem.ts";
import { stepIn } from "../run-views.ts";

/** With no configuration, the islands are those that pipelines are in. */
async function islandsOf({ islands, store }: Services): Promise<readonly string[]> {
  if (islands) return islands;
  const found = new Set<string>();
  for await (const { island } of store.pipelines.each()) found.add(island);
  return [...found].sort();
}

export const EDITOR_HANDLERS: Handlers<typeof EDITOR_ROUTES> = {
  async getCaller(services, { caller }) {
    const roleIn = (island: string): Role | undefined => ROLES.findLast((role) => may(caller, role, island));
    const islands = (await islandsOf(services)).flatMap((name) => {
      const role = roleIn(name);
      return role ? [{ name, role }] : [];
    });
    return reply(200, { id: caller.id, islands, anyIsland: services.islands ? undefined : roleIn("*") });
  },
  listJobTypes({ jobTypes }) {
    const schemaOf = (schema: z.ZodType): Record<string, unknown> => z.toJSONSchema(schema, { io: "input" });
    const items = [...jobTypes.specs, ...CHILD_SPECS].map((spec) => ({
      ...spec,
      schema: schemaOf(spec.schema),
      waits: spec.delay && true,
    }));
    // Parsing leaves out all that the contract does not name.
    return reply(200, EDITOR_ROUTES.listJobTypes.response.parse({ step: schemaOf(z.object(stepFields)), items }));
  },
  async checkName({ store }, { query }) {
    return reply(200, { isTaken: (await store.pipelines.findEvenIfDeleted(query.name)) !== undefined });
  },
  getRunDefinition(_, { run: { pipeline } }) {
    const definition = JSON.parse(pipeline.json) as Record<string, unknown>;
    const named = pipeline.steps.flatMap(({ path, fromCatalog, kind }) =>
      fromCatalog
        ? [[valueAt(definition, [...path, "job"]) as string, { type: fromCatalog.definition.type, kind }] as const]
        : [],
    );
    return reply(200, { definition, jobs: Object.fromEntries(named) });
  },
  async getStepInput(services, { run, path, query }) {
    const step = stepIn(run, path.step);
    if (query.item !== undefined) {
      const holder = await runWithList(services, run, step);
      const total = (holder && (await findUnit(services, holder, { step }))?.progress.total) ?? 0;
      if (!holder || query.item >= total) throw new NotFound("The step has no such item.");
      return reply(200, await shownJson(services, run, await itemAt(services, holder, step, query.item)));
    }
    if (flowOf(run).stateOf(step).startedAt === undefined) throw new NotFound("The step has not started.");
    const input = await new StepView(services, run, step).input().catch(onlyJobFailure);
    if (input instanceof JobFailure) throw new HttpError(422, input.message);
    return reply(200, await shownJson(services, run, input));
  },
};
