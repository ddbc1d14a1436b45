import {
  createFolder,
  deleteFolder,
  getFolder,
  islandOfFolder,
  listFolders,
  moveFolder,
} from "../../catalog/folders.ts";
import { filePipeline } from "../../catalog/pipelines.ts";
import type { Folder } from "../../store/catalog/folders.ts";
import type { FOLDER_ROUTES, FolderView } from "../contract/folders.ts";
import { reply } from "../handler.ts";
import type { Handlers } from "../handler.ts";
import { pageOf, pageRequestOf } from "../paging.ts";

function viewOf({ id, path, pipelines }: Folder): FolderView {
  return { id, island: islandOfFolder(id), path, pipelines: pipelines.length };
}

export const FOLDER_HANDLERS: Handlers<typeof FOLDER_ROUTES> = {
  async listFolders(services, { query, authorize }) {
    await authorize(query.island);
    return reply(200, pageOf(await listFolders(services, query.island, pageRequestOf(query)), viewOf));
  },
  async createFolder(services, { body, authorize }) {
    const { island, path } = body();
    await authorize(island);
    const created = await createFolder(services, island, path);
    return reply(201, viewOf(created), { Location: `/v1/folders/${created.id}` });
  },
  getFolder: async (services, { path }) => reply(200, viewOf(await getFolder(services, path.id))),
  moveFolder: async (services, { path, body }) => reply(200, viewOf(await moveFolder(services, path.id, body()))),
  async deleteFolder(services, { path }) {
    await deleteFolder(services, path.id);
    return reply(200, {});
  },
  async filePipeline(services, { pipeline, body }) {
    const request = body();
    await filePipeline(services, pipeline, request.folder ?? undefined);
    return reply(200, request);
  },
};
