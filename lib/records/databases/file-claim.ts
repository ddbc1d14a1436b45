import { LocalTurn } from "../../job-kit/files/local-turn.ts";
import type { Session, Transaction } from "../session.ts";

/** A data job's turn at a file, which lasts until its session closes. An object in S3 needs none. */
export class FileClaim implements Transaction {
  /** Set once there is a changed copy. */
  isChanged = false;

  private constructor(private readonly turn?: LocalTurn) {}

  /** To be called before the file is read. */
  static async on(session: Session, url: string, purpose: "read" | "write"): Promise<FileClaim> {
    const location = session.files.locationOf(url);
    const claim = await session.transaction(`claim ${session.files.idOf(url)}`, () =>
      Promise.resolve(new FileClaim("path" in location ? new LocalTurn(location.path) : undefined)),
    );
    await claim.turn?.begin(purpose, session.tools.signal);
    return claim;
  }

  async commit(): Promise<void> {
    if (this.isChanged) await this.turn?.refuseIfChanged();
  }

  close(): Promise<void> {
    return Promise.resolve(this.turn?.end());
  }
}
