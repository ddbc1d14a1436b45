/** The types that a declared field of a record may have. */
export const FIELD_TYPES = ["string", "integer", "decimal", "number", "boolean", "date", "timestamp"] as const;
