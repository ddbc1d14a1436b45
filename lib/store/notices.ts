import type { Key } from "../aws/table.ts";
import type { Occasion } from "../environment/notifications.ts";
import { IS_NEW, Repository } from "./repository.ts";

/** What an island's channels are to be told. The cause and the log are read on sending, and never copied here. */
export interface Notice {
  /** The same for each repeat of the call that raises it. */
  id: string;
  kind: Occasion;
  island: string;
  pipeline: string;
  run?: string;
  step?: string;
  message: string;
  at: number;
  /** The channels that have had it. */
  sentTo?: string[];
}

export interface ChannelState {
  /** Until then, one call has the channel to itself. */
  heldUntil: number;
  /** When its latest messages went. */
  sentAt?: number[];
  isFailing?: boolean;
}

export interface Failure {
  run: string;
  endedAt: number;
}

const noticeKey = ({ island, id }: Pick<Notice, "island" | "id">): Key => ({ pk: `NOTICES#${island}`, sk: `N#${id}` });
const channelKey = (island: string, name: string): Key => ({ pk: `NOTICES#${island}`, sk: `C#${name}` });
const failureKey = (island: string, pipelineId: string): Key => ({ pk: `NOTICES#${island}`, sk: `F#${pipelineId}` });

/** Each island's outbox. */
export class Notices extends Repository {
  async add(notice: Omit<Notice, "at">): Promise<void> {
    await this.table.put({ ...noticeKey(notice), ...notice, at: this.now() }, IS_NEW);
  }

  /** The oldest first. */
  async of(island: string): Promise<Notice[]> {
    const { pk, sk } = noticeKey({ island, id: "" });
    return (await this.table.query<Notice>(pk, sk)).sort((a, b) => a.at - b.at);
  }

  async noteSent(notice: Notice, channel: string): Promise<void> {
    await this.table.update(noticeKey(notice), "SET #sentTo = list_append(if_not_exists(#sentTo, :none), :channel)", {
      when: "attribute_exists(pk)",
      values: { none: [], channel: [channel] },
    });
  }

  remove(notice: Notice): Promise<void> {
    return this.table.delete(noticeKey(notice));
  }

  /** Undefined if another call holds it. */
  hold(island: string, channel: string, ms: number): Promise<ChannelState | undefined> {
    return this.table.set<ChannelState>(
      channelKey(island, channel),
      { heldUntil: this.now() + ms },
      { when: "attribute_not_exists(pk) OR #heldUntil <= :now", values: { now: this.now() } },
    );
  }

  async release(island: string, channel: string, { heldUntil, sentAt, isFailing }: ChannelState): Promise<void> {
    await this.table.set<ChannelState>(
      channelKey(island, channel),
      { heldUntil: 0, sentAt, isFailing },
      { when: "#heldUntil = :mine", values: { mine: heldUntil } },
    );
  }

  /** The pipeline's latest bad run, unless a good one has followed. */
  failureOf(island: string, pipelineId: string): Promise<Failure | undefined> {
    return this.table.get<Failure>(failureKey(island, pipelineId));
  }

  async noteFailure(island: string, pipelineId: string, failure: Failure): Promise<void> {
    await this.table.set<Failure>(failureKey(island, pipelineId), failure, {
      when: "attribute_not_exists(pk) OR #endedAt <= :endedAt",
    });
  }

  clearFailure(island: string, pipelineId: string, { run }: Failure): Promise<void> {
    return this.table.delete(failureKey(island, pipelineId), { when: "#run = :run", values: { run } });
  }
}
