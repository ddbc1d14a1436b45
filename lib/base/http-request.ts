export interface Outgoing {
  method: string;
  url: URL;
  headers: Record<string, string>;
  body?: string | Buffer;
}

/** Gives the request's headers, with those that say who is calling. */
export type Authorize = (request: Outgoing) => Promise<Record<string, string>>;
