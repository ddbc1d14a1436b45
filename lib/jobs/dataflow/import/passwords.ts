// A pipeline is printed, committed and stored, so no password of a graph may get into it.

const NAME = /passw(or)?d|passphrase|pwd|secret|token|(api|access|private)_?key|credential|(^|_)(pass|pw)($|_|\d)/i;
const LOGIN = /:\/\/[^/\s:]*:(?!\d+\/|\$\{\w+\}@)\S{0,512}@/g;
const IN_TEXT = [
  LOGIN,
  // In a URL's query, or a connection string.
  /(?<![\w.])(password|passwd|pwd|secret|(access_)?token|api_?key)=(?!\$\{|\\?")[^\s&;'?]/i,
  // In SQL.
  /\b(password|identified\s+(with\s+\w+\s+)?by)\s*(=\s*|\(\s*)?E?'(?!\$\{\w+\}'|')/i,
];

export const isConfidentialName = (name: string): boolean =>
  NAME.test(name.replace(/([a-z])([A-Z])/g, "$1_$2")) || NAME.test(name);

/** Looks at each text within the value. */
export function holdsPassword(value: unknown): boolean {
  if (typeof value === "string") return IN_TEXT.some((pattern) => value.search(pattern) >= 0);
  return typeof value === "object" && value !== null && Object.values(value).some(holdsPassword);
}

/** For a message. */
export const withoutLogin = (url: string): string => url.replace(LOGIN, "://").replace(/\?.*/s, "");
