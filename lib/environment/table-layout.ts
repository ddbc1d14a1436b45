/** The keys of Stepyard's one table, for the stack and the embedded runtime alike. */
export const TABLE_LAYOUT = {
  partitionKey: "pk",
  sortKey: "sk",
  /** Holds only keys, and serves only lists: it is always eventually consistent. */
  listIndex: { name: "lists", partitionKey: "listName", sortKey: "listOrder" },
} as const;
