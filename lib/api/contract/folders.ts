import * as z from "zod";
import { nameSchema } from "../../core/definition/name-schema.ts";
import { folderPath } from "../../core/messages/folder-path.ts";
import { pageQuery, pageSchema } from "./paging.ts";
import { route } from "./route.ts";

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

export type FolderView = z.output<typeof folder>;

export const FOLDER_ROUTES = {
  listFolders: route({
    method: "GET",
    path: "/v1/folders",
    summary: "Lists an island's folders by path",
    query: pageQuery.extend({ island: nameSchema }),
    response: pageSchema(folder),
    statuses: { 200: "A page" },
  }),
  createFolder: route({
    method: "POST",
    path: "/v1/folders",
    summary: "Creates a folder, and those above it that are missing",
    body: { schema: creation },
    response: folder,
    statuses: { 201: "Created", 404: "No such island", 409: "It is there already", 422: "The request has problems" },
  }),
  getFolder: route({
    method: "GET",
    path: "/v1/folders/{id}",
    summary: "Reads a folder",
    response: folder,
    statuses: { 200: "The folder", 404: "No such folder" },
  }),
  moveFolder: route({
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
  }),
  deleteFolder: route({
    method: "DELETE",
    path: "/v1/folders/{id}",
    summary: "Deletes an empty folder",
    response: z.object({}),
    statuses: { 200: "Deleted", 404: "No such folder", 409: "It is not empty" },
  }),
  filePipeline: route({
    method: "PUT",
    path: "/v1/pipelines/{name}/folder",
    summary: "Puts a pipeline in a folder of its island",
    body: { schema: filing },
    response: filing,
    statuses: { 200: "Moved", 404: "No such pipeline or folder", 422: "The request has problems" },
  }),
};
