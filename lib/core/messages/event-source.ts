export const OWN_SOURCE = "stepyard";

/** Stepyard's own events start nothing. */
export function isOwnSource(source: string): boolean {
  return source.startsWith(OWN_SOURCE);
}

/** EventBridge takes a source that begins with `aws.` from AWS alone. */
export function mayBePosted(source: string): boolean {
  return !isOwnSource(source) && !source.startsWith("aws.");
}
