import type { Key } from "../../aws/table.ts";
import { Repository, unchangedSince } from "../repository.ts";

// An archive of code is named by its content, so several pipelines and jobs may share it, and one may come to need it
// while the sweep removes it:
//
//   whoever needs it                           the sweep
//   holds it: sets heldAt, unless removing     reads heldAt, and finds that no holder refers to it
//   checks that the object is there            sets removing, unless heldAt has moved
//   stores what refers to it                   deletes the object, and then the row
//
// The sweep spares what was held within the hour, which is longer than a function or an upload link lives.

export const HOLD_MS = 3_600_000;

/** By then, the function that began a removal has ended. */
const REMOVAL_MS = 20 * 60_000;

export interface ArchiveName {
  island: string;
  archive: string;
}

/** Where to look for a reference. It is never taken back. */
export type CodeHolder = `${"pipeline" | "job"} ${string}`;

export interface ArchiveRow extends ArchiveName {
  heldAt: number;
  holders?: Set<CodeHolder>;
  /** When its removal began. */
  removing?: number;
}

/** Has the sweep look at an archive from that time on. One that a version refers to needs none. */
export interface ArchiveNote extends ArchiveName {
  since: number;
}

const NOTES = "CODE-NOTES";

const rowKey = ({ island, archive }: ArchiveName): Key => ({ pk: `CODE#${island}`, sk: archive });
const noteKey = ({ island, archive }: ArchiveName): Key => ({ pk: NOTES, sk: `${island}#${archive}` });

export class Archives extends Repository {
  find(name: ArchiveName): Promise<ArchiveRow | undefined> {
    return this.table.get<ArchiveRow>(rowKey(name));
  }

  /** False while it is being removed. */
  async hold(name: ArchiveName, holder?: CodeHolder): Promise<boolean> {
    await this.note(name);
    const change = `SET #island = :island, #archive = :archive, #heldAt = :now${holder ? " ADD #holders :holders" : ""}`;
    const values = { ...name, now: this.now(), holders: new Set([holder]) };
    const row = await this.table.update(rowKey(name), change, { when: "attribute_not_exists(#removing)", values });
    return row !== undefined;
  }

  async note({ island, archive }: ArchiveName, delay = HOLD_MS): Promise<ArchiveNote> {
    const note = { island, archive, since: this.now() + delay };
    await this.table.put({ ...note, ...noteKey(note) });
    return note;
  }

  async due(): Promise<ArchiveNote[]> {
    return (await this.table.query<ArchiveNote>(NOTES, "")).filter(({ since }) => since <= this.now());
  }

  /** A note that has been written again since it was read stays. */
  dropNote(note: ArchiveNote): Promise<void> {
    return this.table.delete(noteKey(note), unchangedSince(note.since));
  }

  /** Undefined if it has been held since it was read, or another sweep may be removing it. */
  beginRemoval(row: ArchiveRow): Promise<ArchiveRow | undefined> {
    const when = "#heldAt = :seen AND (attribute_not_exists(#removing) OR #removing < :dead)";
    const values = { seen: row.heldAt, dead: this.now() - REMOVAL_MS };
    return this.table.set<ArchiveRow>(rowKey(row), { removing: this.now() }, { when, values });
  }

  endRemoval(row: ArchiveRow): Promise<void> {
    return this.table.delete(rowKey(row), { when: "#removing = :removing", values: { removing: row.removing } });
  }
}
