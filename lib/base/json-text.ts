const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*|true|false/g;

/** Puts in quotes those numbers and booleans of a JSON text that `should` picks, so that parsing keeps them as typed. */
export function quoteScalars(json: string, should: (token: string) => boolean = () => true): string {
  return json.replace(TOKEN, (token) => (token[0] !== '"' && should(token) ? `"${token}"` : token));
}

/** `replace` sees each string, number and boolean of a JSON text as it is typed. */
export const replaceScalars = (json: string, replace: (token: string) => string): string =>
  json.replace(TOKEN, replace);

const survives = (number: string): boolean =>
  String(Number(number)) === number.replace(/(\.\d*?)0+$/, "$1").replace(/\.$/, "");

/** Money has up to four places. The far digits of a quotient, such as an average, are no reason to stop computing with it. */
function isRounded(token: string): boolean {
  const [amount] = /^-?\d{12,}(?:\.\d{1,4}(?=\d*$)|$)/.exec(token) ?? [];
  return amount !== undefined && !survives(token) && !survives(amount);
}

/** Parses JSON, but makes text of each long id and large amount that a 64-bit float would round. */
export function parseKeepingDigits(json: string): unknown {
  const plain: unknown = JSON.parse(json);
  return /\d{12}/.test(json) ? JSON.parse(quoteScalars(json, isRounded)) : plain;
}
