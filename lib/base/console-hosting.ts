// What the three hosts of the console agree on: `stepyard serve`, `stepyard console` and the stack.

/** Beside index.html. On loopback it holds an empty object. */
export const SETTINGS_FILE = "config.json";

/** A user pool's issuer. The group is its Region. */
export const COGNITO_ISSUER = /^https:\/\/cognito-idp\.([a-z0-9-]+)\.amazonaws\.com\//;

/** The content security policy. The page may call its own origin, and those given. */
export function contentPolicy(origins: readonly string[] = []): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "font-src 'self'",
    ["connect-src 'self'", ...origins].join(" "),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}

/** What the stack writes into that file. */
export interface IssuerSettings {
  issuer: string;
  clientId: string;
  /** Separated by spaces. */
  scope: string;
}
