const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*|true|false/g;

/** Puts in quotes those numbers and booleans of a JSON text that `should` picks, so that parsing keeps them as typed. */
export function quoteScalars(json: string, should: (token: string) => boolean = () => true): string {
  return json.replace(TOKEN, (token) => (token[0] !== '"' && should(token) ? `"${token}"` : token));
}

/** Parses JSON, but makes text of each whole number that a 64-bit float would round, such as a long id. */
export function parseKeepingDigits(json: string): unknown {
  const isRounded = (token: string): boolean => /^-?\d{16,}$/.test(token) && String(Number(token)) !== token;
  const plain: unknown = JSON.parse(json);
  return /\d{16}/.test(json) ? JSON.parse(quoteScalars(json, isRounded)) : plain;
}
