import type { Condition, Key } from "../../aws/table.ts";
import { pipelinePartition } from "../keys.ts";
import { Repository } from "../repository.ts";

/** The runs of one pipeline that may not overlap. */
export interface Queue {
  /** The live runs, in order. The first is the head, unless a backfill has the turn. */
  runs: string[];
  backfills: string[];
  /** The backfill's run that is the head. */
  turn?: string;
  /** Live runs may be late because of a backfill. It stays until they have caught up. */
  behind?: boolean;
}

/** The queue after a run has tried to join it. `isNew` is false if it was there already, or found no room. */
export type Joined = Queue & { isNew: boolean };

const IS_IDLE = "size(#runs) = :zero AND attribute_not_exists(#turn)";

function keyOf(pipeline: string): Key {
  return { pk: pipelinePartition(pipeline), sk: "QUEUE" };
}

function filled({ runs = [], backfills = [], turn, behind }: Partial<Queue> = {}): Queue {
  return { runs, backfills, turn, behind };
}

/** A write that gives false has found the queue changed since it was read. */
export class Queues extends Repository {
  async of(pipeline: string): Promise<Queue> {
    return filled(await this.table.get<Queue>(keyOf(pipeline)));
  }

  /** Unless `most` live runs are there. */
  joinLive(pipeline: string, id: string, most: number): Promise<Joined> {
    return this.join(pipeline, "SET #runs = list_append(if_not_exists(#runs, :none), :ids)", {
      when: "NOT contains(#runs, :id) AND (attribute_not_exists(#runs) OR size(#runs) < :most)",
      values: { id, ids: [id], none: [], most },
    });
  }

  /** Unless `most` runs of backfills wait there. */
  joinBackfills(pipeline: string, id: string, most?: number): Promise<Joined> {
    const isNew = "NOT contains(#backfills, :id) AND (attribute_not_exists(#turn) OR #turn <> :id)";
    const hasRoom = "attribute_not_exists(#backfills) OR size(#backfills) < :most";
    return this.join(
      pipeline,
      "SET #backfills = list_append(if_not_exists(#backfills, :none), :ids), #runs = if_not_exists(#runs, :none)",
      { when: most === undefined ? isNew : `${isNew} AND (${hasRoom})`, values: { id, ids: [id], none: [], most } },
    );
  }

  /** Takes out the run that has the turn, or else the live run. */
  drop(pipeline: string, { runs }: Queue, id: string): Promise<boolean> {
    const position = runs.includes(id) ? `#runs[${runs.indexOf(id)}]` : "#turn";
    return this.change(pipeline, `REMOVE ${position}`, { when: `${position} = :id`, values: { id } });
  }

  /** Makes the first waiting run of a backfill the head, while there is no other. */
  giveTurn(pipeline: string, id: string): Promise<boolean> {
    const condition = { when: `${IS_IDLE} AND #backfills[0] = :id`, values: { id, zero: 0, yes: true } };
    return this.change(pipeline, "SET #turn = :id, #behind = :yes REMOVE #backfills[0]", condition);
  }

  /** The live runs are no longer late. This holds only while `head` is still the first of them, or there is none. */
  async markCaughtUp(pipeline: string, head?: string): Promise<void> {
    const when = head === undefined ? `${IS_IDLE} AND #behind = :yes` : "#runs[0] = :head";
    await this.change(pipeline, "REMOVE #behind", { when, values: { head, zero: 0, yes: true } });
  }

  private async join(pipeline: string, update: string, condition: Condition): Promise<Joined> {
    const joined = await this.table.update<Queue>(keyOf(pipeline), update, condition);
    return { ...(joined ? filled(joined) : await this.of(pipeline)), isNew: joined !== undefined };
  }

  private async change(pipeline: string, update: string, condition: Condition): Promise<boolean> {
    return (await this.table.update(keyOf(pipeline), update, condition)) !== undefined;
  }
}
