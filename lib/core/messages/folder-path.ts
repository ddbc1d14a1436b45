import { pipelineFields } from "../definition/schema.ts";

export const folderPath = pipelineFields.folder.unwrap();
