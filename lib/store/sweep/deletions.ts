import { Repository, unchangedSince } from "../repository.ts";

/** A deleted pipeline whose remains are still to be removed. */
export interface DeletionRow {
  id: string;
  name: string;
  since: number;
}

const PARTITION = "DELETIONS";

export class Deletions extends Repository {
  async add(row: DeletionRow): Promise<void> {
    await this.table.put({ ...row, pk: PARTITION, sk: row.id });
  }

  async due(leastAge: number): Promise<DeletionRow[]> {
    return (await this.table.query<DeletionRow>(PARTITION, "")).filter(({ since }) => this.now() - since >= leastAge);
  }

  /** A row that has been written again since it was read stays. */
  remove({ id, since }: DeletionRow): Promise<void> {
    return this.table.delete({ pk: PARTITION, sk: id }, unchangedSince(since));
  }
}
