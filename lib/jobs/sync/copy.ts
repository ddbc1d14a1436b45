import { changed, wanted } from "../../records/ledger.ts";
import type { LedgerChange, OpenTarget } from "../../records/ledger.ts";
import type { Records } from "../../records/records.ts";
import type { SettledMode, Source } from "../../records/schema.ts";
import type { Session } from "../../records/session.ts";
import { readRecords } from "../../records/transfer/transfer.ts";
import { feedNameOf } from "./feeds.ts";
import { readIncrement } from "./increment.ts";
import { modeOf } from "./schema.ts";
import type { SyncSettings } from "./schema.ts";

/** Copies the sources of one run into its target, and gathers what the ledger must note of them. */
export class Copier {
  rowCount = 0;
  watermark?: string | null;
  private change?: LedgerChange;
  private mode: SettledMode["mode"];

  constructor(
    private readonly session: Session,
    private readonly settings: SyncSettings,
    private readonly target: OpenTarget,
  ) {
    this.mode = modeOf(settings);
  }

  /** The ledger as this run has left it so far. */
  private readonly entries = async (feed?: string): Promise<string> =>
    `FROM (${changed(await this.target.ledger.entries(feed), this.change)}) WHERE ${wanted(feed)}`;

  /** With a watermark, only the records that the target lacks are copied. */
  async copy(from: Source): Promise<void> {
    const { session, settings } = this;
    const { watermark: column, key } = settings;
    if (column === undefined) return this.write(await readRecords(session, from));
    const { records, watermark, change } = await readIncrement(session, {
      ...feedNameOf(session, settings),
      settings: { ...settings, from, mode: this.mode },
      column,
      ledger: { ...this.target.ledger, entries: this.entries },
      key,
    });
    await this.write(records);
    this.watermark = watermark;
    await this.note(change);
  }

  /** For a run that had nothing to read. */
  async recallWatermark(): Promise<void> {
    if (this.settings.watermark === undefined || this.watermark !== undefined) return;
    const entries = await this.entries(feedNameOf(this.session, this.settings).id);
    const [head] = await this.session.engine.rows<{ watermark: string | null }>(`FROM (${entries}) WHERE seen = ''`);
    this.watermark = head?.watermark ?? null;
  }

  async write(records: Records): Promise<void> {
    this.rowCount += await this.target.write(records, this.mode);
    if (this.mode === "replace") this.mode = "append";
  }

  async note(change?: LedgerChange): Promise<void> {
    if (!change) return;
    const { change: earlier, session } = this;
    this.change = earlier
      ? {
          feeds: [...new Set([...earlier.feeds, ...change.feeds])],
          entries: await session.engine.hold(changed(earlier.entries, change)),
        }
      : change;
    if (earlier) await session.engine.release(earlier.entries);
  }

  save(): Promise<void> {
    return this.target.ledger.save(this.change);
  }
}
