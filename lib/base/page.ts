export interface PageRequest {
  /** The `next` of the page before. */
  after?: string;
  limit: number;
  descending?: boolean;
}

export interface Page<T> {
  items: T[];
  /** Where to go on from, if there may be more. */
  next?: string;
}
