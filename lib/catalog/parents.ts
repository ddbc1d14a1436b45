import type { Key } from "../aws/table.ts";
import type { Services } from "../services.ts";
import { partitionOf } from "./pipelines.ts";
import type { VersionItem } from "./versions.ts";

/** Beside a child: a pipeline that has set out to refer to it. Only that pipeline's versions tell whether it does. */
export interface ParentItem extends Key {
  pipelineId: string;
  parent: string;
  parentId: string;
  notedAt: number;
}

type Owner = Pick<VersionItem, "name" | "pipelineId">;

const PREFIX = "PARENT#";

export async function noteParent({ aws, clock }: Services, child: Owner, parent: Owner): Promise<void> {
  const item: ParentItem = {
    pk: partitionOf(child.name),
    sk: PREFIX + parent.name.toLowerCase(),
    pipelineId: child.pipelineId,
    parent: parent.name,
    parentId: parent.pipelineId,
    notedAt: clock.now(),
  };
  await aws.table.put(item);
}

export function parentsOf({ aws }: Services, child: string): Promise<ParentItem[]> {
  return aws.table.query<ParentItem>(partitionOf(child), PREFIX);
}
