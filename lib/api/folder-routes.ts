import * as z from "zod";
import {
  createFolder,
  deleteFolder,
  folderPath,
  getFolder,
  islandOfFolder,
  listFolders,
  moveFolder,
} from "../catalog/folders.ts";
import type { Folder } from "../catalog/folders.ts";
import { filePipeline, getPipeline } from "../catalog/pipelines.ts";
import { nameSchema } from "../definition/name-schema.ts";
import { parse } from "../definition/shape.ts";
import { readJson } from "../definition/source.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";
import { defineRoute, json } from "./route.ts";
import type { Route } from "./route.ts";

const folder = z.object({
  id: z.string(),
  island: z.string(),
  path: z.string(),
  pipelines: z.int().describe("How many lie directly in it"),
});

const creation = z.strictObject({ island: nameSchema, path: folderPath });
const move = z.strictObject({
  name: folderPath.regex(/^[^/]*$/, { error: "A folder's name has no slash.\nTo move it, give `parent`." }).optional(),
  parent: folderPath.nullable().optional().describe("The path of a folder; null is the top"),
});
const filing = z.strictObject({ folder: folderPath.nullable().describe("The path of a folder; null is the top") });

function viewOf({ id, path, pipelines }: Folder): z.output<typeof folder> {
  return { id, island: islandOfFolder(id), path, pipelines: pipelines.length };
}

export const FOLDER_ROUTES: Route[] = [
  defineRoute({
    method: "GET",
    path: "/v1/folders",
    summary: "Lists an island's folders by path",
    query: pageQuery.extend({ island: nameSchema }),
    response: pageSchema(folder),
    statuses: { 200: "A page" },
    async handle(services, { query: { island, cursor, limit }, authorize }) {
      await authorize(island);
      return json(200, pageOf(await listFolders(services, island, { after: cursor, limit }), viewOf));
    },
  }),
  defineRoute({
    method: "POST",
    path: "/v1/folders",
    summary: "Creates a folder, and those above it that are missing",
    body: { schema: creation },
    response: folder,
    statuses: { 201: "Created", 404: "No such island", 409: "It is there already", 422: "The request has problems" },
    async handle(services, { body, authorize }) {
      const { island, path } = parse(creation, readJson(body));
      await authorize(island);
      const created = await createFolder(services, island, path);
      return json(201, viewOf(created), { Location: `/v1/folders/${created.id}` });
    },
  }),
  defineRoute({
    method: "GET",
    path: "/v1/folders/{id}",
    summary: "Reads a folder",
    response: folder,
    statuses: { 200: "The folder", 404: "No such folder" },
    handle: async (services, { path }) => json(200, viewOf(await getFolder(services, path("id")))),
  }),
  defineRoute({
    method: "PATCH",
    path: "/v1/folders/{id}",
    summary: "Renames or moves a folder, with all that it holds",
    body: { schema: move },
    response: folder,
    statuses: {
      200: "The folder",
      404: "No such folder or parent",
      409: "The path is taken or too long, or the folder would lie in itself",
      422: "The request has problems",
    },
    handle: async (services, { path, body }) =>
      json(200, viewOf(await moveFolder(services, path("id"), parse(move, readJson(body))))),
  }),
  defineRoute({
    method: "DELETE",
    path: "/v1/folders/{id}",
    summary: "Deletes an empty folder",
    response: z.object({}),
    statuses: { 200: "Deleted", 404: "No such folder", 409: "It is not empty" },
    async handle(services, { path }) {
      await deleteFolder(services, path("id"));
      return json(200, {});
    },
  }),
  defineRoute({
    method: "PUT",
    path: "/v1/pipelines/{name}/folder",
    summary: "Puts a pipeline in a folder of its island",
    body: { schema: filing },
    response: filing,
    statuses: { 200: "Moved", 404: "No such pipeline or folder", 422: "The request has problems" },
    async handle(services, { path, body }) {
      const request = parse(filing, readJson(body));
      await filePipeline(services, await getPipeline(services, path("name")), request.folder ?? undefined);
      return json(200, request);
    },
  }),
];
