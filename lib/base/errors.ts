/** The caller asked for something that is not there. */
export class NotFound extends Error {
  override readonly name = "NotFound";
}

/** The request is well formed, but the present state does not allow it. */
export class Conflict extends Error {
  override readonly name = "Conflict";
}

/** The caller's copy is older than the stored one. */
export class Stale extends Error {
  override readonly name = "Stale";
}

/** A passing fault that kept a job from running. The machine tries again, and the attempt does not count. */
export class NotRun extends Error {
  override readonly name = "Stepyard.NotRun";

  constructor(cause: Error) {
    super(`${cause.name}: ${cause.message}`, { cause });
  }
}
