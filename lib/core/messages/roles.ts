/** Each has the rights of those before it. */
export const ROLES = ["viewer", "operator", "editor"] as const;

export type Role = (typeof ROLES)[number];
